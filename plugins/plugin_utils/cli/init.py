"""linkup init"""

import os
import tempfile
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from ..text import printable
from .collecting import FORKS, TIMEOUT, ForksOption, TimeoutOption, over_ssh, tell_failures
from .common import ERROR_FOUND, BadInput, InventoryOption, hosts_in_words, open_inventory, say

OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")]


def init(
    output: OutputOption,
    inventory: InventoryOption = None,
    timeout: TimeoutOption = TIMEOUT,
    forks: ForksOption = FORKS,
) -> None:
    """Write a starter inventory from a running rack. -i may be a plain list, as in node01,node02,"""
    _require_empty(output)

    from ...module_utils.survey.reader import TOPICS
    from ..doctor.examine import rack_of
    from ..doctor.starter import describe
    from ..doctor.starter_files import starter_files
    from ..evidence.logins import access_variables
    from ..inventory.model import Inventory, Settings
    from ..report.terminal import as_text, plan_view
    from ..run.planning import plan_lines

    sources = open_inventory(inventory)
    hosts = {str(name): host for name, host in sources.manager.hosts.items()}
    blank = Inventory(dict.fromkeys(hosts, Settings.model_construct()), {}, output.absolute())
    rack = rack_of(over_ssh(sources, None, dict.fromkeys(hosts, TOPICS), timeout, forks), blank)
    tell_failures({name: findings[0] for name, findings in rack.lost.items()})
    if not rack.hosts:
        say("No host answered, so nothing was written.")
        raise typer.Exit(ERROR_FOUND)

    starter = describe(rack)
    own_groups = {
        str(group): [str(name) for name in names]
        for group, names in sources.manager.get_groups_dict().items()
        if names and group not in ("all", "ungrouped")
    }
    access = {name: access_variables(sources, host) for name, host in hosts.items()}
    _write(starter_files(starter, access, own_groups), output)

    print(printable(f"Wrote the inventory {output}, with {hosts_in_words(len(hosts))}."))
    for note in starter.notes:
        print(textwrap.fill(printable(note), 80, break_on_hyphens=False))
    if lines := plan_lines(starter.plan):
        print("With any inventory, provision would do this:")
        print(as_text(plan_view(lines), colour=False))
    raise typer.Exit(ERROR_FOUND if rack.lost else 0)


def _require_empty(folder: Path) -> None:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise BadInput(f"{folder} is not an empty folder, and nothing is overwritten. Name a new one.")
    except OSError as error:
        raise _unwritable(folder, error) from error


def _write(files: dict[str, str], folder: Path) -> None:
    """All of them, or none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".linkup-") as draft:
            for name, text in files.items():
                Path(draft, name).parent.mkdir(exist_ok=True)
                Path(draft, name).write_text(text, encoding="utf-8")
            for name in os.listdir(draft):
                Path(draft, name).rename(folder / name)
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> BadInput:
    return BadInput(f"Cannot write to {folder}: {error.strerror}. Name another folder.")
