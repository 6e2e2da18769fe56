"""Makes flat apt repositories of Debian's packages, for guests that reach no mirror."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from .host import run_tool


def make_repository(
    system: Path, folder: Path, packages: Sequence[str], on_unpacked: Callable[[Path], None] | None = None
) -> None:
    """Fill `folder` with these packages and what `system` lacks of their dependencies.

    `on_unpacked` may read or change each one's files, which are in a folder of the package's name.
    """
    index = []
    with tempfile.TemporaryDirectory(dir=folder) as work:
        for package in _download(system, Path(work), packages):
            files = Path(work) / "unpacked" / package.name.partition("_")[0]
            files.parent.mkdir(exist_ok=True)
            run_tool("dpkg-deb", "--raw-extract", package, files)
            if on_unpacked:
                on_unpacked(files)
            # An emulated processor takes longer over xz than over the rest of an installation.
            plain = folder / f"{files.name}.deb"
            run_tool("dpkg-deb", "--root-owner-group", "-Znone", "--build", files, plain)
            index.append(
                f"{run_tool('dpkg-deb', '--field', plain)}Filename: ./{plain.name}\nSize: {plain.stat().st_size}\n"
                f"SHA256: {run_tool('sha256sum', plain).split()[0]}\n"
            )
    (folder / "Packages").write_text("\n".join(index))
    run_tool("chmod", "-R", "a+rX", folder)


def _download(system: Path, work: Path, packages: Sequence[str]) -> list[Path]:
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
    run_tool(*apt, "install", "--yes", "--download-only", *packages)
    return sorted((work / "archives").glob("*.deb"))
