"""Finds the storage over RDMA that needs more of NVIDIA's packages than doca-ofed brings.

The kernel's own rpcrdma and nvme-rdma do not load with NVIDIA's ib_core, and no canary's proof would show that.
"""

import glob
import re
from typing import Collection, List, Mapping, NamedTuple

from ...base.files import read_text
from ...base.finding import WHOLE_HOST, Finding, Refusal

_NFS_MOUNT = r"^[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+nfs4?[ \t]+(\S*,)?(proto=)?rdma6?(,|\s|$)"


class _Storage(NamedTuple):
    """`signs` has, by glob, the line that shows its use. Those in /etc still do after a drain has unmounted it."""

    name: str
    package: str
    signs: Mapping[str, str]


_KINDS = (
    _Storage(
        "NFS over RDMA",
        "mlnx-nfsrdma",
        {"/etc/fstab": _NFS_MOUNT, "/proc/self/mounts": _NFS_MOUNT, "/proc/fs/nfsd/portlist": "^rdma "},
    ),
    _Storage(
        "NVMe over RDMA",
        "mlnx-nvme",
        {
            "/etc/nvme/discovery.conf": r"^[^#\n]*(-t|--transport)[= ]*rdma\b",
            "/sys/class/nvme/*/transport": "^rdma$",
            "/sys/kernel/config/nvmet/ports/*/addr_trtype": "^rdma$",
        },
    ),
)


def packages_for(stack: str, offered: Collection[str], installed: Collection[str], *, is_image: bool) -> List[str]:
    """Raises Refusal if NVIDIA's repository lacks one."""
    packages = []
    for kind in (kind for kind in _KINDS if _is_used(kind, is_image)):
        names = (f"{kind.package}-dkms", f"kmod-{kind.package}", f"{kind.package}-kmp-default")
        choices = [name for name in names if name in offered]
        if not choices:
            seen = f"this host uses {kind.name}, and the repository of {stack} has no {kind.package} to drive it"
            fix = "add that package to your mirror, or set rdma_driver: inbox for this host"
            raise Refusal(Finding("driver-dependent-module", WHOLE_HOST, seen, f"modules for {kind.name}", fix))
        packages.append(next((name for name in choices if name in installed), choices[0]))
    return packages


def _is_used(kind: _Storage, is_image: bool) -> bool:
    # In an image, /proc and /sys are the build machine's.
    patterns = (pattern for pattern in kind.signs if pattern.startswith("/etc/") or not is_image)
    return any(
        re.search(f"(?m){kind.signs[pattern]}", read_text(path) or "")
        for pattern in patterns
        for path in glob.glob(pattern)
    )
