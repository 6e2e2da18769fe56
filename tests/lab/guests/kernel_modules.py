"""Compiles a module for the guests' first kernel, against Debian's headers."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .downloads import make_repository
from .host import run_tool


def kernel_release(system: Path) -> str:
    return str(re.findall(r"(?m)^Package: linux-image-([0-9]\S+)$", (system / "apt" / "status").read_text())[0])


def compile_module(system: Path, sources: Iterable[Path], result: Path, *settings: str) -> None:
    """`sources` include the Kbuild or Makefile, and `settings` are make's."""
    release = kernel_release(system)
    with tempfile.TemporaryDirectory(dir=result.parent) as scratch:
        work = Path(scratch)
        make_repository(system, work, [f"linux-headers-{release}"])
        for package in (*work.glob("linux-headers-*.deb"), *work.glob("linux-kbuild-*.deb")):
            run_tool("dpkg-deb", "--extract", package, work)
        headers = work / "usr" / "src" / f"linux-headers-{release}"
        makefile = headers / "Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src", str(headers.parent)))
        module = work / "module"
        module.mkdir()
        for source in sources:
            shutil.copy(source, module)
        run_tool("make", "-C", headers, f"M={module}", "CC=gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=", *settings, "modules")
        run_tool("strip", "--strip-debug", "-o", result, module / result.name)
