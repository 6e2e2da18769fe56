"""Gives a guest Debian's 6.12 kernel to upgrade to: python -m lab.guests.next_kernel GUEST_FOLDER"""

import re
import sys
from pathlib import Path

from .extras import offer_packages
from .guest import Guest
from .host import architecture, run_tool

# An emulated processor needs minutes to unpack and index all 4,000 modules. These stay, with what they depend on.
KEPT = re.compile(
    r"/infiniband/(core|hw/mlx.|sw/rxe|ulp/ipoib)/|/mellanox/mlx[45]/"
    r"|/(virtio_(pci|mmio|blk|net)|virtio-rng|ext4|crc32c?_generic|macvlan|autofs4|binfmt_misc)\.ko"
    r"|/(vfat|nls_ascii|nls_cp437)\.ko"
)


def offer_next_kernel(guest: Guest) -> None:
    """Let apt find the package linux-image-6.12-ARCHITECTURE, which this does not install."""
    offer_packages(guest, [f"linux-image-6.12-{architecture().debian}"], _trim)


def _trim(files: Path) -> None:
    modules = {path.name.partition(".")[0].replace("-", "_"): path for path in files.rglob("lib/modules/**/*.ko*")}
    wanted = {name for name, path in modules.items() if KEPT.search(str(path))}
    kept = []
    while wanted:
        kept.append(modules.pop(wanted.pop()))
        needs = run_tool("modinfo", "--field", "depends", kept[-1]).strip().replace("-", "_").split(",")
        wanted |= modules.keys() & needs
    for path in modules.values():
        path.unlink()
    for path in kept:
        # The guests' tiny-initramfs cannot load a compressed module.
        if path.suffix == ".xz":
            run_tool("xz", "--decompress", path)
    if kept:
        run_tool("find", files, "-path", "*/lib/modules/*", "-type", "d", "-empty", "-delete")


if __name__ == "__main__":
    offer_next_kernel(Guest(Path(sys.argv[1])))
