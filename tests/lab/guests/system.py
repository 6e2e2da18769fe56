"""The guests' operating system: a Debian disk, an EFI disk with GRUB, and the key that logs in."""

import os
import platform
from pathlib import Path

from .cache import cached
from .host import architecture, run_tool

RECIPE = Path(__file__).parent / "recipe"
DEBIAN_12, DEBIAN_13 = "bookworm", "trixie"


def system_image(release: str = DEBIAN_12) -> Path:
    recipe = [file.read_text() for file in sorted(RECIPE.iterdir()) if file.is_file()]
    return cached("system", [release, architecture().debian, *recipe], lambda folder: _build(folder, release))


def _build(folder: Path, release: str) -> None:
    run_tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "linkup-lab", "-f", folder / "key")
    as_root = ["env"] if os.geteuid() == 0 else ["sudo", "--preserve-env=http_proxy,https_proxy"]
    host = architecture()
    arguments = [release, host.debian, host.console, host.efi_loader, *own_mirrors(release)]
    run_tool(*as_root, "sh", RECIPE / "system.sh", *arguments, cwd=folder)


def own_mirrors(release: str = DEBIAN_12) -> list[str]:
    """The release on this machine's Debian mirrors, if it runs Debian 12. With none, mmdebstrap uses its default."""
    if platform.freedesktop_os_release().get("VERSION_CODENAME") != DEBIAN_12:
        return []
    line = "deb $(REPO_URI) $(RELEASE) main"
    wanted = ["Origin: Debian", "Component: main", "Identifier: Packages"]
    sources = run_tool("apt-get", "indextargets", "--format", line, *wanted)
    return sorted(set(sources.replace(f" {DEBIAN_12}", f" {release}").splitlines()))
