"""linkup capture"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...module_utils.base.finding import Finding
from ..core.text import printable
from .collecting import FORKS, TIMEOUT, ForksOption, LimitOption, TimeoutOption, over_ssh, tell_failures, this_host
from .common import ERROR_FOUND, BadInput, InventoryOption, hosts_in_words, open_inventory

if TYPE_CHECKING:
    from ..runner.inventory_sources import Sources
    from ..sources.capture import Capture
    from ..sources.collected import Collected

OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="A directory for a file of each host, or a NAME.tar.gz.")
]
RedactOption = Annotated[
    bool, typer.Option("--redact", help="Replace names, addresses, GUIDs and serial numbers, for a public report.")
]
ProbeOption = Annotated[bool, typer.Option("--probe", help="Also probe this host's ports, and save the result.")]


def capture(
    output: OutputOption,
    inventory: InventoryOption = None,
    limit: LimitOption = None,
    redact: RedactOption = False,
    probe: ProbeOption = False,
    timeout: TimeoutOption = TIMEOUT,
    forks: ForksOption = FORKS,
) -> None:
    """Save the evidence of this host, or of a cluster over SSH: as a baseline, or for a bug report."""
    if limit and not inventory:
        raise BadInput("--limit chooses among the hosts of an inventory: give it with -i.")
    if probe and inventory:
        raise BadInput("--probe probes the host that it runs on: leave out -i. linkup.rdma.validate probes a cluster.")

    from ...module_utils.survey import TOPICS
    from ..sources.capture import to_capture
    from ..sources.saving import holds_captures, save_captures

    if redact and holds_captures(output):
        raise BadInput(f"{output} holds captures already, which must not be sent with these. Name a new directory.")
    sources = open_inventory(inventory) if inventory else None
    hosts: Iterable[Collected]
    if sources:
        hosts = over_ssh(sources, limit, dict.fromkeys(sources.hosts, TOPICS), timeout, forks)
    else:
        hosts = [this_host(TOPICS, probe=probe)]
    failures: dict[str, Finding] = {}

    def captures() -> Iterator["Capture"]:
        for host in hosts:
            if host.failure:
                failures[host.host] = host.failure
            yield to_capture(host)

    try:
        count = save_captures(_redacted(captures(), sources) if redact else captures(), output)
    except OSError as error:
        raise BadInput(f"Cannot write to {output}: {error.strerror}. Name another.") from error
    tell_failures(failures)
    advice = " Read through it before you publish it." if redact else ""
    print(printable(f"Captured {count - len(failures)} of {hosts_in_words(count)} in {output}.{advice}"))
    raise typer.Exit(ERROR_FOUND if failures else 0)


def _redacted(captures: Iterable["Capture"], sources: "Sources | None") -> Iterator["Capture"]:
    from ..doctor.redaction import Redactor
    from ..sources.capture import parse_capture

    redactor = Redactor(sources.addresses.items() if sources else ())
    # As text, a cluster takes a fraction of the memory.
    waiting = []
    for each in captures:
        redactor.study(each)
        waiting.append(each.text().encode())
    for text in waiting:
        yield redactor.redact(parse_capture(text))
