"""Stops at a source that Ansible could not parse. It warns and goes on, but half an inventory can drop a tenant."""

import os
from collections.abc import Iterator
from typing import Any

from ansible.inventory.manager import IGNORED
from ansible.utils.path import unfrackpath

from .model import InventoryError, Mistake

# Firmware images are often kept in the inventory's folder, where Ansible tries them too.
_IMAGES = (".bin", ".zip")
_PROBLEM = "Ansible cannot parse it, as its warning above says; mend it, or move it out of the inventory"


def require_parsed(manager: Any) -> None:
    parsed = set(manager._inventory.processed_sources)
    sources = [source if "," in source else unfrackpath(source, follow=False) for source in manager._sources if source]
    skipped = [path for source in sources for path in _files(source) if path not in parsed]
    if skipped:
        raise InventoryError(Mistake("all", path, _PROBLEM) for path in skipped)


def _files(source: str) -> Iterator[str]:
    if not os.path.isdir(source):
        yield source
        return
    for name in sorted(os.listdir(source)):
        if not IGNORED.search(os.fsencode(name)) and not name.lower().endswith(_IMAGES):
            yield from _files(os.path.join(source, name))
