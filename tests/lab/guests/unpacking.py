"""Puts packages' files into a guest without dpkg, whose scripts take an emulated processor minutes."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .cache import cached
from .downloads import make_repository
from .guest import Guest
from .system import system_image


def unpack_packages(guest: Guest, packages: Sequence[str]) -> None:
    """With their dependencies. Nothing is enabled or started, and what their scripts would write is missing."""
    system = system_image()
    recipe = [system.name, *packages, Path(__file__).read_text()]
    for top in cached("unpacked", recipe, lambda folder: _build(system, folder, packages)).iterdir():
        guest.copy(top, f"/{top.name}")


def _build(system: Path, folder: Path, packages: Sequence[str]) -> None:
    def gather(files: Path) -> None:
        # In the guests /bin, /lib and /sbin are links into /usr, which tar would replace.
        places = {"etc": "etc", "usr": "usr", "var": "var", "bin": "usr/bin", "lib": "usr/lib", "sbin": "usr/sbin"}
        unwanted = shutil.ignore_patterns("doc", "locale", "man")
        for source, target in places.items():
            if (files / source).is_dir():
                shutil.copytree(files / source, folder / target, symlinks=True, ignore=unwanted, dirs_exist_ok=True)

    with tempfile.TemporaryDirectory() as work:
        make_repository(system, Path(work), packages, gather)
