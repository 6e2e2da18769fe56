"""What the commands share: exit statuses, the inventory option, and errors without a traceback.

Commands import Ansible and pydantic only once they need them, so that `linkup probe` and `--help` start at once.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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

    from ansible.errors import AnsibleError

    try:
        # Ansible reads its configuration and makes its temporary directory as it is imported.
        from ..runner.inventory_sources import open_sources
    except AnsibleError as error:
        raise BadInput(f"Ansible cannot start: {error}") from error

    from ..core.inventory import InventoryError

    _prepare_imports()
    try:
        opened = open_sources(sources)
    except AnsibleError as error:
        raise BadInput(f"Ansible cannot read the inventory: {error.message}") from error
    except InventoryError as error:
        raise BadInput(str(error)) from error
    except OSError as error:
        place = os.fsdecode(error.filename or ", ".join(sources))
        raise BadInput(f"Ansible cannot read the inventory: {place}: {error.strerror}.") from error
    if not opened.manager.hosts:
        raise BadInput(f"{', '.join(sources)}: the inventory has no host.")
    return opened


def _require_present(source: str) -> None:
    try:
        os.stat(source)
    except FileNotFoundError:
        raise BadInput(f"{source}: no such file or directory. For a list of hosts, end it with a comma.") from None
    except OSError as error:
        raise BadInput(f"{source}: {error.strerror}.") from error


def _prepare_imports() -> None:
    """Ansible is about to take over imports below ansible_collections, where Python has made the first packages."""
    from ansible import constants

    # This copy comes first, so that the rest of the command is never that of another one which is installed.
    constants.COLLECTIONS_PATHS.insert(0, str(Path(__file__).parents[6]))
    # Python looked only along sys.path, and the plugin that reads the inventory may be in any collection.
    top = sys.modules["ansible_collections"]
    configured = [os.path.join(path.removesuffix(top.__name__), top.__name__) for path in constants.COLLECTIONS_PATHS]
    top.__path__ = [*configured, *top.__path__]


def read_inventory(sources: Sequence[str] | None) -> "Inventory":
    return validate_inventory(open_inventory(sources))


def validate_inventory(opened: "Sources") -> "Inventory":
    from ansible.errors import AnsibleError

    from ..core.inventory import InventoryError

    try:
        inventory = opened.validated()
    except AnsibleError as error:
        raise BadInput(f"Ansible cannot read the inventory's variables: {_with_place_and_fix(error)}") from error
    except InventoryError as error:
        raise BadInput(str(error)) from error
    for warning in inventory.warnings:
        say(warning)
    return inventory


def _with_place_and_fix(error: Exception) -> str:
    # From ansible-core 2.19 on, only the error behind this one has the file and line. Any other `obj` may be a secret.
    place = getattr(error.__context__, "obj", None)
    if hasattr(place, "line_num"):
        return f"{place}: {error}"
    if "no vault secrets" in str(error):
        return f"{error} Name the password's file in ANSIBLE_VAULT_PASSWORD_FILE."
    return str(error)
