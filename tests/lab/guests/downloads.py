"""Downloads Debian packages for the guests."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from .host import run_tool


def download(system: Path, work: Path, packages: Sequence[str]) -> list[Path]:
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
