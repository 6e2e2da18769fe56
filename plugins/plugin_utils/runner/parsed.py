"""Stops at a source that Ansible could not parse. It warns and goes on, but half an inventory can drop a tenant."""

import os
from collections.abc import Iterator
from typing import Any

from ansible.inventory.manager import IGNORED
from ansible.utils.path import unfrackpath

from ..core.inventory import InvalidVariable, InventoryError

# Firmware images are often kept in the inventory's directory, where Ansible tries them too.
_IMAGES = (".bin", ".zip")
_PROBLEM = "Ansible cannot parse it, as its warning above says; fix it, or move it out of the inventory"
_CLOSED = "this user may not enter the directory, so Ansible would leave out its variables; fix its permissions"


def require_parsed(inventory_manager: Any) -> None:
    parsed = set(inventory_manager._inventory.processed_sources)
    sources = [
        source if "," in source else unfrackpath(source, follow=False)
        for source in inventory_manager._sources
        if source
    ]
    skipped = [path for source in sources for path in _files(source) if path not in parsed]
    closed = dict.fromkeys(path for source in sources if "," not in source for path in _closed_variables(source))
    invalid = [InvalidVariable("all", path, _PROBLEM) for path in skipped] + [
        InvalidVariable("all", path, _CLOSED) for path in closed
    ]
    if invalid:
        raise InventoryError(invalid)


def _closed_variables(source: str) -> list[str]:
    """Ansible passes over these without even a warning."""
    beside = source if os.path.isdir(source) else os.path.dirname(source)
    directories = (os.path.join(beside, name) for name in ("group_vars", "host_vars"))
    return [directory for directory in directories if os.path.isdir(directory) and not os.access(directory, os.X_OK)]


def _files(source: str) -> Iterator[str]:
    if not os.path.isdir(source):
        yield source
        return
    for name in sorted(os.listdir(source)):
        if not IGNORED.search(os.fsencode(name)) and not name.lower().endswith(_IMAGES):
            yield from _files(os.path.join(source, name))
