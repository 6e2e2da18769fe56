"""A real golden image: a Debian 12 root from mmdebstrap, prepared by provision, built once into the lab's cache."""

import sys
from pathlib import Path

from .guests.cache import cached
from .guests.host import architecture, run_tool
from .guests.system import own_mirrors

CHECKOUT = Path(__file__).resolve().parents[2]

# With tiny-initramfs the kernels install in seconds. What provision installs is left to it.
_PACKAGES = "linux-image-{0},linux-image-cloud-{0},tiny-initramfs,systemd,systemd-sysv,udev,kmod,python3"
_INVENTORY = """\
all:
  hosts:
    golden:
      ansible_connection: chroot
      ansible_host: {root}
      ansible_pipelining: true
      ansible_python_interpreter: /usr/bin/python3
      rdma_cards: [ConnectX-6, ConnectX-7]
"""
# The root's packages and Linkup both see an empty /sys, so nothing can reach this machine's devices.
_APART = 'mount -t tmpfs none /sys && mount -t proc proc "$0/proc" && exec "$@"'


def golden_root() -> Path:
    """It has Debian's standard kernel and its cloud kernel. Beside it lies provision.log."""
    recipe = [Path(__file__), *sorted((CHECKOUT / "plugins/module_utils/subjects/drivers").glob("*.py"))]
    return cached("golden", [architecture().debian, *(path.read_text() for path in recipe)], _build) / "root"


def provision(root: Path, folder: Path) -> str:
    """Its inventory goes into `folder`."""
    inventory = folder / "image.yml"
    inventory.write_text(_INVENTORY.format(root=root))
    plugins = ["env", f"ANSIBLE_CONNECTION_PLUGINS={Path(__file__).with_name('connection_plugins')}"]
    playbook = Path(sys.executable).with_name("ansible-playbook")
    apart = ["--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", _APART, root]
    return run_tool("unshare", *apart, *plugins, playbook, "-i", inventory, "linkup.rdma.provision", cwd=CHECKOUT)


def _build(folder: Path) -> None:
    root = folder / "root"
    run_tool("cp", "--archive", _bare_root(), root)
    (folder / "provision.log").write_text(provision(root, folder))
    run_tool("chroot", root, "apt-get", "clean")
    run_tool("find", root / "var/lib/apt/lists", "-type", "f", "-delete")


def _bare_root() -> Path:
    options = [
        "--mode=root",
        "--variant=apt",
        "--skip=chroot/mount/sys,cleanup/apt/lists",
        "--dpkgopt=force-unsafe-io",
        f"--include={_PACKAGES.format(architecture().debian)}",
        '--setup-hook=mkdir -p "$1/etc/tiny-initramfs"',
        '--setup-hook=printf "AUTO_MODULES=no\\nMICROCODE=no\\n" > "$1/etc/tiny-initramfs/tiny-initramfs.conf"',
    ]

    def build(folder: Path) -> None:
        run_tool("unshare", "--mount", "mmdebstrap", *options, "bookworm", folder / "root", *own_mirrors())

    return cached("debian", options, build) / "root"
