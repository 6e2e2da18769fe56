"""The guests' operating system: a Debian 12 disk with its kernel, and the key that logs in."""

import os
import platform
from pathlib import Path

from .cache import cached
from .host import architecture, run_tool

RECIPE = Path(__file__).parent / "recipe"


def system_image() -> Path:
    recipe = [file.read_text() for file in sorted(RECIPE.iterdir()) if file.is_file()]
    return cached("system", [architecture().debian, *recipe], _build)


def _build(folder: Path) -> None:
    run_tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "linkup-lab", "-f", folder / "key")
    as_root = ["env"] if os.geteuid() == 0 else ["sudo", "--preserve-env=http_proxy,https_proxy"]
    run_tool(*as_root, "sh", RECIPE / "system.sh", architecture().debian, *_own_mirrors(), cwd=folder)


def _own_mirrors() -> list[str]:
    """This machine's Debian sources if it runs the guests' release. With none, mmdebstrap uses its default."""
    if platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm":
        return []
    line = "deb $(REPO_URI) $(RELEASE) main"
    wanted = ["Origin: Debian", "Component: main", "Identifier: Packages"]
    return sorted(set(run_tool("apt-get", "indextargets", "--format", line, *wanted).splitlines()))
