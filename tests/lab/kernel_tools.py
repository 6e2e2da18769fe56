"""A Debian root with real DKMS, dracut, depmod, kernel headers and RDMA modules, entered with chroot.

An emulated processor would need many minutes for these tools, and they need no kernel of their own.
"""

import uuid
from collections.abc import Sequence
from pathlib import Path

import ansible

from .guests.cache import cached
from .guests.host import architecture, run_tool
from .guests.system import own_mirrors

CHECKOUT = Path(__file__).resolve().parents[2]
RUNNING = "6.1.0-1-old"

_PACKAGES = "linux-image-{0},linux-headers-{0},tiny-initramfs,dkms,dracut-core,python3"
_MODULES = "/lib/modules/*/kernel"
# The root has no sysfs but the files that a test writes, so nothing in it can reach this machine's devices.
_ENTER = """set -e
cd "$1"
mount -t overlay overlay -o "lowerdir=$2,upperdir=changes,workdir=work" root
mkdir -p root/opt/plugins root/opt/ansible
mount --bind -o ro "$3/plugins" root/opt/plugins
mount -t proc proc root/proc
mount --bind osrelease root/proc/sys/kernel/osrelease
mount --bind boot_id root/proc/sys/kernel/random/boot_id
mount --bind -o ro "$5" root/opt/ansible
mount --bind -o ro srv root/srv
exec chroot root env -i PATH=/usr/sbin:/usr/bin PYTHONPATH=/opt sh -ec "$4"
"""


class KernelTools:
    """Keeps its changes in `folder`. It seems to run the kernel RUNNING; `next` is the one that Debian installed."""

    def __init__(self, folder: Path, more_packages: Sequence[str] = (), srv: Path | None = None) -> None:
        """`srv` is a directory that the root sees as /srv."""
        self._folder, self._base = folder, _base(more_packages)
        (self.next,) = (path.name for path in (self._base / "lib/modules").iterdir())
        for name in ("changes", "work", "root"):
            (folder / name).mkdir()
        (folder / "srv").symlink_to(srv or self._base / "srv")
        self.boot(RUNNING)

    def boot(self, release: str) -> None:
        """Changes only what the root is told: no kernel is started."""
        (self._folder / "osrelease").write_text(f"{release}\n")
        (self._folder / "boot_id").write_text(f"{uuid.uuid4()}\n")

    def run(self, script: str) -> str:
        apart = ["--mount", "--pid", "--net", "--fork", "sh", "-c", _ENTER, "sh"]
        return run_tool("unshare", *apart, self._folder, self._base, CHECKOUT, script, *ansible.__path__)


def _base(more_packages: Sequence[str]) -> Path:
    options = [
        "--mode=root",
        "--variant=apt",
        "--skip=chroot/mount/sys",
        f"--include={','.join([_PACKAGES.format(architecture().debian), *more_packages])}",
        "--dpkgopt=force-unsafe-io",
        f"--dpkgopt=path-exclude={_MODULES}/*.ko",
        f"--dpkgopt=path-include={_MODULES}/drivers/infiniband/*",
        f"--dpkgopt=path-include={_MODULES}/drivers/net/ethernet/mellanox/*",
        '--setup-hook=mkdir -p "$1/etc/tiny-initramfs"',
        '--setup-hook=printf "AUTO_MODULES=no\\nMICROCODE=no\\n" > "$1/etc/tiny-initramfs/tiny-initramfs.conf"',
    ]

    def build(folder: Path) -> None:
        run_tool("unshare", "--mount", "mmdebstrap", *options, "bookworm", folder / "root", *own_mirrors())

    return cached("kernel-tools", options, build) / "root"
