"""The disk that stands in for a mirror: the packages that guests start without, and what those depend on."""

import shutil
from pathlib import Path

from .cache import cached
from .downloads import make_repository
from .host import run_tool

RDMA_PACKAGES = (
    "rdma-core",
    "ibverbs-providers",
    "libibverbs1",
    "librdmacm1",
    "ibverbs-utils",
    "infiniband-diags",
    "mstflint",
    "opensm",
    "perftest",
)
# On the disk too, but installed only by the test that wants them.
OTHER_PACKAGES = ("rdmacm-utils", "strace")
# Unpacked under /mnt/repository/private, where the lab can run them while they stay uninstalled.
PRIVATE_PACKAGES = ("ibsim-utils", "libumad2sim0", "libibmad5", "libibumad3", "libibnetdisc5", "infiniband-diags")


def repository_image(system: Path) -> Path:
    recipe = [Path(__file__).with_name(name).read_text() for name in ("repository.py", "downloads.py")]
    return cached("repository", [system.name, *recipe], lambda folder: _build(system, folder))


def _build(system: Path, folder: Path) -> None:
    tree = folder / "tree"
    tree.mkdir()

    def keep_if_private(files: Path) -> None:
        # Debian 13 has renamed the libraries that its 64-bit time_t changed.
        if files.name.removesuffix("t64") in PRIVATE_PACKAGES:
            shutil.copytree(files / "usr", tree / "private" / "usr", symlinks=True, dirs_exist_ok=True)

    make_repository(system, tree, [*RDMA_PACKAGES, *OTHER_PACKAGES, *PRIVATE_PACKAGES], keep_if_private)
    run_tool("mkfs.ext4", "-q", "-O", "^has_journal", "-d", tree, folder / "disk.raw", "1G")
    shutil.rmtree(tree)
