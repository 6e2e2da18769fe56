"""Starts Ansible inside the linkup command, and opens the inventory. Importing this does not import Ansible yet."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...module_utils.base.finding import InvalidValue

if TYPE_CHECKING:
    from .inventory_sources import Sources


def open_inventory_sources(sources: Sequence[str]) -> "Sources":
    """Raises InvalidValue or InventoryError."""
    from ansible.errors import AnsibleError

    try:
        # Ansible reads its configuration and makes its temporary directory as it is imported.
        from .inventory_sources import open_sources
    except AnsibleError as error:
        raise InvalidValue(f"Ansible cannot start: {error}") from error

    _prepare_imports()
    try:
        return open_sources(sources)
    except AnsibleError as error:
        raise InvalidValue(f"Ansible cannot read the inventory: {error.message}") from error
    except OSError as error:
        place = os.fsdecode(error.filename or ", ".join(sources))
        raise InvalidValue(f"Ansible cannot read the inventory: {place}: {error.strerror}.") from error


def _prepare_imports() -> None:
    """Ansible is about to take over imports below ansible_collections, where Python has made the first packages."""
    from ansible import constants

    # This copy comes first, so that the rest of the command is never that of another one which is installed.
    constants.COLLECTIONS_PATHS.insert(0, str(Path(__file__).parents[6]))
    # Python looked only along sys.path, and the plugin that reads the inventory may be in any collection.
    top = sys.modules["ansible_collections"]
    configured = [os.path.join(path.removesuffix(top.__name__), top.__name__) for path in constants.COLLECTIONS_PATHS]
    top.__path__ = [*configured, *top.__path__]
