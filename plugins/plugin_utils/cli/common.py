"""What the commands share: exit statuses, the inventory option, and errors without a traceback.

Commands import Ansible and pydantic only once they need them, so that `linkup probe` and `--help` start at once.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..inventory.model import Inventory
    from ..inventory.sources import Sources

ERROR_FOUND = 1
BAD_INPUT = 2

InventoryOption = Annotated[
    list[str] | None,
    typer.Option("--inventory", "-i", metavar="INV", help="An inventory, as for ansible-playbook. May be repeated."),
]


class BadInput(Exception):
    """Printed as it is, with exit status 2."""


def open_inventory(sources: Sequence[str] | None) -> "Sources":
    if not sources:
        raise BadInput("Name an inventory with -i.")
    for source in sources:
        if "," not in source and not Path(source).exists():
            raise BadInput(f"{source}: no such file or folder. For a list of hosts, end it with a comma.")

    from ansible.errors import AnsibleError

    from ..inventory.model import InventoryError
    from ..inventory.sources import open_sources

    try:
        opened = open_sources(sources)
    except AnsibleError as error:
        raise BadInput(f"Ansible cannot read the inventory: {error.message}") from error
    except InventoryError as error:
        raise BadInput(str(error)) from error
    if not opened.manager.hosts:
        raise BadInput(f"{', '.join(sources)}: the inventory has no host.")
    return opened


def read_inventory(sources: Sequence[str] | None) -> "Inventory":
    return validate_inventory(open_inventory(sources))


def validate_inventory(opened: "Sources") -> "Inventory":
    from ansible.errors import AnsibleError

    from ..inventory.model import InventoryError

    try:
        return opened.validated()
    except AnsibleError as error:
        raise BadInput(f"Ansible cannot read the inventory's variables: {error}") from error
    except InventoryError as error:
        raise BadInput(str(error)) from error
