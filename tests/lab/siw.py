"""The kernel's software iWARP driver. Debian 12 ships none, so it is built unchanged from Debian's kernel source."""

import tempfile
from pathlib import Path

from .guests.cache import cached
from .guests.downloads import make_repository
from .guests.guest import Guest
from .guests.host import run_tool
from .guests.kernel_modules import compile_module, kernel_release
from .guests.system import system_image


def load(guest: Guest) -> None:
    guest.copy(build(), "/root/siw.ko")
    guest.run("modprobe -a iw_cm ib_uverbs libcrc32c && insmod /root/siw.ko")


def build() -> Path:
    system = system_image()
    return cached("siw", [system.name], lambda folder: _compile(system, folder)) / "siw.ko"


def _compile(system: Path, folder: Path) -> None:
    package = "linux-source-" + ".".join(kernel_release(system).split(".")[:2])
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        work = Path(scratch)

        def take_driver(files: Path) -> None:
            for archive in files.glob(f"usr/src/{package}.tar.xz"):
                driver = f"{package}/drivers/infiniband/sw/siw"
                run_tool("tar", "-xf", archive, "-C", work, "--strip-components=4", driver)
                archive.unlink()

        make_repository(system, work, [package], take_driver)
        compile_module(system, (work / "siw").iterdir(), folder / "siw.ko", "CONFIG_RDMA_SIW=m")
