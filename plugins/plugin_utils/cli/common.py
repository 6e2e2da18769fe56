"""What the commands share: exit statuses, the inventory option, and errors without a traceback.

Commands import Ansible and pydantic only once they need them, so that `linkup probe` and `--help` start at once.
"""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ...module_utils.base.finding import InvalidValue
from ..core.text import printable

if TYPE_CHECKING:
    from ..core.inventory import Inventory
    from ..runner.inventory_sources import Sources

ERROR_FOUND = 1
BAD_INPUT = 2

InventoryOption = Annotated[
    list[str] | None,
    typer.Option("--inventory", "-i", metavar="INV", help="An inventory, as for ansible-playbook. May be repeated."),
]


class BadInput(Exception):
    """Printed as it is, with exit status 2."""


def say(text: str) -> None:
    """One line on standard error, since standard output may be a report or a file."""
    print(printable(text), file=sys.stderr)


def hosts_in_words(count: int) -> str:
    return "1 host" if count == 1 else f"{count} hosts"


def open_inventory(sources: Sequence[str] | None) -> "Sources":
    if not sources:
        raise BadInput("Name an inventory with -i.")
    for source in sources:
        if "," not in source:
            _require_present(source)

    from ..core.inventory import InventoryError
    from ..runner.opening import open_inventory_sources

    try:
        opened = open_inventory_sources(sources)
    except (InvalidValue, InventoryError) as error:
        raise BadInput(str(error)) from error
    if not opened.hosts:
        raise BadInput(f"{', '.join(sources)}: the inventory has no host.")
    return opened


def _require_present(source: str) -> None:
    try:
        os.stat(source)
    except FileNotFoundError:
        raise BadInput(f"{source}: no such file or directory. For a list of hosts, end it with a comma.") from None
    except OSError as error:
        raise BadInput(f"{source}: {error.strerror}.") from error


def read_inventory(sources: Sequence[str] | None) -> "Inventory":
    return validate_inventory(open_inventory(sources))


def validate_inventory(opened: "Sources") -> "Inventory":
    from ..core.inventory import InventoryError

    try:
        inventory = opened.validated()
    except (InvalidValue, InventoryError) as error:
        raise BadInput(str(error)) from error
    for warning in inventory.warnings:
        say(warning)
    return inventory
