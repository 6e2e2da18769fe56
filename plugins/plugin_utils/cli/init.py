"""linkup init"""

import os
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.text import printable
from .collecting import FORKS, TIMEOUT, ForksOption, TimeoutOption, over_ssh, tell_failures
from .common import ERROR_FOUND, BadInput, InventoryOption, hosts_in_words, open_inventory, say

if TYPE_CHECKING:
    from ..core.cluster import Cluster
    from ..runner.inventory_sources import Sources

OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty directory.")]


def init(
    output: OutputOption,
    inventory: InventoryOption = None,
    timeout: TimeoutOption = TIMEOUT,
    forks: ForksOption = FORKS,
) -> None:
    """Write a starter inventory from a running cluster. -i may be a plain list, as in node01,node02,"""
    _require_empty(output)

    from ..doctor.examine import examine
    from ..doctor.starter import describe, described_cluster, is_faulty, provision_plan
    from ..doctor.starter_files import starter_files
    from ..report.terminal import as_text, plan_view, report_view
    from ..runner.logins import access_variables
    from ..runner.planning import plan_lines

    sources = open_inventory(inventory)
    cluster = _survey(sources, output, timeout, forks)
    tell_failures({name: findings[0] for name, findings in cluster.lost.items()})
    if not cluster.hosts:
        say("No host answered, so nothing was written.")
        raise typer.Exit(ERROR_FOUND)

    starter = describe(cluster)
    access = {name: access_variables(sources, host) for name, host in sources.hosts.items()}
    _write(starter_files(starter, access, sources.children), output)

    print(printable(f"Wrote the inventory {output}, with {hosts_in_words(len(access))}."))
    for note in starter.notes:
        print(textwrap.fill(printable(note), 80, break_on_hyphens=False))
    described = described_cluster(cluster, starter)
    if described is None:
        say(f"It needs a correction by hand: see linkup check -i {output}")
        raise typer.Exit(ERROR_FOUND)
    plan = provision_plan(described)
    if lines := plan_lines(plan):
        print("With this inventory, provision would do this:")
        print(as_text(plan_view(lines), colour=False))
    report = examine(described)
    if any(host.findings for host in report.hosts.values()):
        print("With this inventory, doctor finds this:")
        print(as_text(report_view(report), colour=False))
    if is_faulty(described, plan):
        raise typer.Exit(ERROR_FOUND)
    if report.failed_hosts:
        print("That is only what is not set up yet: provision does it, with a host in subnet_managers.")


def _survey(sources: "Sources", output: Path, timeout: float, forks: int) -> "Cluster":
    """Of the user's inventory only the groups and rdma_enabled count. Each host goes by its record, if it has one."""
    from ...module_utils.survey import TOPICS
    from ..core.inventory import Inventory
    from ..doctor.examine import cluster_of
    from ..engine.settings import AllSettings

    hosts = sources.hosts
    cluster = cluster_of(over_ssh(sources, None, dict.fromkeys(hosts, TOPICS), timeout, forks))
    disabled = AllSettings.model_construct(enabled=False)
    settings = {name: cluster.inventory.hosts.get(name, disabled) for name in hosts}
    surveyed = {name: cluster.hosts[name] for name in hosts if name in cluster.hosts}
    return replace(cluster, inventory=Inventory(settings, sources.groups, output.absolute()), hosts=surveyed)


def _require_empty(directory: Path) -> None:
    try:
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise BadInput(f"{directory} is not an empty directory, and nothing is overwritten. Name a new one.")
    except OSError as error:
        raise _unwritable(directory, error) from error


def _write(files: dict[str, str], directory: Path) -> None:
    """All of them, or none."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".linkup-") as draft:
            for name, text in files.items():
                Path(draft, name).parent.mkdir(exist_ok=True)
                Path(draft, name).write_text(text, encoding="utf-8")
            for name in os.listdir(draft):
                Path(draft, name).rename(directory / name)
    except OSError as error:
        raise _unwritable(directory, error) from error


def _unwritable(directory: Path, error: OSError) -> BadInput:
    return BadInput(f"Cannot write to {directory}: {error.strerror}. Name another directory.")
