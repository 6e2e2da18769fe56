"""The disk that stands in for a mirror: the packages that guests start without, and what those depend on."""

import shutil
from pathlib import Path

from .cache import cached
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
    return cached("repository", [system.name, Path(__file__).read_text()], lambda folder: _build(system, folder))


def _build(system: Path, folder: Path) -> None:
    work, tree = folder / "work", folder / "work" / "tree"
    tree.mkdir(parents=True)
    index = []
    for package in _download(system, work):
        name = package.name.partition("_")[0]
        if name in PRIVATE_PACKAGES:
            run_tool("dpkg-deb", "--extract", package, tree / "private")
        # An emulated processor takes longer over xz than over the rest of an installation.
        plain = tree / f"{name}.deb"
        run_tool("dpkg-deb", "--raw-extract", package, work / name)
        run_tool("dpkg-deb", "--root-owner-group", "-Znone", "--build", work / name, plain)
        index.append(
            f"{run_tool('dpkg-deb', '--field', plain)}Filename: ./{plain.name}\nSize: {plain.stat().st_size}\n"
            f"SHA256: {run_tool('sha256sum', plain).split()[0]}\n"
        )
    (tree / "Packages").write_text("\n".join(index))
    run_tool("chmod", "-R", "a+rX", tree)
    run_tool("mkfs.ext4", "-q", "-O", "^has_journal", "-d", tree, folder / "disk.raw", "1G")
    shutil.rmtree(work)


def _download(system: Path, work: Path) -> list[Path]:
    """Fetch what apt would install on the guests' system, from the sources that it was built from."""
    shutil.copytree(system / "apt", work / "apt")
    (work / "archives" / "partial").mkdir(parents=True)
    settings = {
        "Dir::State": work / "apt",
        "Dir::State::status": work / "apt" / "status",
        "Dir::Etc::sourcelist": "/dev/null",
        "Dir::Etc::sourceparts": work / "apt" / "sources",
        "Dir::Cache": work,
        "APT::Install-Recommends": "false",
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]
    run_tool(*apt, "update")
    run_tool(*apt, "install", "--yes", "--download-only", *RDMA_PACKAGES, *OTHER_PACKAGES, *PRIVATE_PACKAGES)
    return sorted((work / "archives").glob("*.deb"))
