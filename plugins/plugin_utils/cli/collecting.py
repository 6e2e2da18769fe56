"""The options and the progress of each command that collects evidence."""

import os
import socket
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...module_utils.base.finding import Finding, InvalidValue
from ..core.text import in_name_order, name_some
from .common import BadInput, say

if TYPE_CHECKING:
    from ..core.cluster import StepResult
    from ..runner.inventory_sources import Sources
    from ..sources.collected import Collected

TIMEOUT = 60
FORKS = 64

LimitOption = Annotated[
    str | None, typer.Option("--limit", "-l", metavar="PATTERN", help="Only these hosts of the inventory.")
]
TimeoutOption = Annotated[
    float, typer.Option(min=0.1, max=86400, metavar="SECONDS", help="How long one host may take over SSH.")
]
ForksOption = Annotated[int, typer.Option("--forks", "-f", min=1, max=128, help="How many hosts are asked at once.")]


def this_host(topics: Collection[str], *, probe: bool = False) -> "Collected":
    from ...module_utils.evidence.live import collect
    from ...module_utils.maintenance.cards import TOPICS as OF_CARDS
    from ...module_utils.survey import TABLE
    from ..sources.collected import Collected

    if os.geteuid():
        say("Not root: the flash, the subnet manager and some logs may be out of sight.")
        topics = set(topics) - set(OF_CARDS)
    return Collected(socket.gethostname(), collect(TABLE, topics), probe=_probe_this_host() if probe else None)


def _probe_this_host() -> "StepResult":
    from ...module_utils.subjects.probe.host import Settings, probe_host
    from ..sources.collected import probe_result

    proofs = probe_host([], 0, Settings(link_checks=False))
    return probe_result([proof.entry for proof in proofs.ports], proofs.findings)


def _chosen_hosts(sources: "Sources", limit: str | None) -> list[Any]:
    try:
        hosts = sources.limited_to(limit)
    except InvalidValue as error:
        raise BadInput(f"--limit {limit}: {error}") from error
    if not hosts:
        raise BadInput(f"--limit {limit} matches no host of the inventory.")
    return hosts


def over_ssh(
    sources: "Sources",
    limit: str | None,
    topics: Mapping[str, Collection[str]],
    timeout: float,
    forks: int,
    *,
    only: Collection[str] | None = None,
) -> Iterator["Collected"]:
    from ..core.inventory import InventoryError
    from ..runner.logins import login_of
    from ..sources.collected import Collected
    from ..sources.remote import collect_cluster
    from ..sources.ssh import unreachable

    logins = []
    chosen = [host for host in _chosen_hosts(sources, limit) if only is None or host.name in only]
    disabled = 0
    for host in chosen:
        try:
            if sources.is_enabled(host):
                logins.append((login_of(sources, host), topics[host.name]))
            else:
                disabled += 1
        except InventoryError as error:
            raise BadInput(str(error)) from error
        except InvalidValue as error:
            fix = "correct the variable, or use the playbook linkup.rdma.validate"
            yield Collected(str(host.name), failure=unreachable(str(error), fix).finding)
    if disabled == len(chosen):
        raise BadInput("Each of these hosts has rdma_enabled: false, so there is none to ask.")
    yield from with_progress(collect_cluster(logins, timeout=timeout, forks=forks), len(logins))


def tell_failures(failures: Mapping[str, Finding]) -> None:
    """One line for all the hosts that failed alike."""
    alike: dict[Finding, list[str]] = {}
    for name, failure in failures.items():
        alike.setdefault(failure, []).append(name)
    for failure, names in alike.items():
        say(f"{name_some(in_name_order(names))}: {failure.seen}. Fix: {failure.fix}")


def with_progress(hosts: Iterable["Collected"], total: int | None = None) -> Iterator["Collected"]:
    """On a terminal only, and gone when the work is done."""
    if not sys.stderr.isatty():
        yield from hosts
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Reading hosts", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=total)
        for host in hosts:
            yield host
            progress.advance(task)
