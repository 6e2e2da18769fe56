"""Offers a running guest packages that are not on the repository disk. No snapshot has to be made again for them."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

from . import downloads
from .cache import cached
from .guest import Guest
from .system import system_image


def offer_packages(guest: Guest, packages: Sequence[str], on_unpacked: Callable[[Path], None] | None = None) -> None:
    """Let `apt-get install` find them."""
    system = system_image()
    editor = inspect.getmodule(on_unpacked) if on_unpacked else None
    recipe = [system.name, *packages, *(inspect.getsource(module) for module in (downloads, editor) if module)]
    folder = cached("extras", recipe, lambda into: downloads.make_repository(system, into, packages, on_unpacked))
    in_guest = f"/var/cache/{folder.name}"
    guest.copy(folder, in_guest)
    guest.write(f"/etc/apt/sources.list.d/{folder.name}.list", f"deb [trusted=yes] file:{in_guest} ./\n")
    guest.run("apt-get update")
