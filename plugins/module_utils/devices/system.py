"""Reads which operating system this is."""

import posixpath
import re
from typing import Dict, NamedTuple, Optional

from ..evidence.evidence import Evidence
from ..evidence.rows import Entries, Texts
from ..evidence.scopes import KERNEL_RELEASE
from .logs import PASTED

DEBIAN = "debian"
EL = "el"
SUSE = "suse"

# By os-release's ID, or else its ID_LIKE.
_FAMILIES = {
    **dict.fromkeys(("debian", "ubuntu"), DEBIAN),
    **dict.fromkeys(("rhel", "centos", "rocky", "almalinux", "ol", "scientific"), EL),
    **dict.fromkeys(("suse", "opensuse", "sles", "sles_sap", "sle_hpc"), SUSE),
}
_OS_RELEASE = ("/etc/os-release", "/usr/lib/os-release")
_BOOT_ID = "/proc/sys/kernel/random/boot_id"
# MLNX_OFED and DOCA both install these.
_OFED_INFO = "/usr/bin/ofed_info"
_VENDOR_STACK = (_OFED_INFO, "/etc/infiniband/openib.conf")
VENDOR_RELEASE = "(MLNX_OFED_LINUX|OFED-internal)-[0-9]+[.][0-9][-.0-9]*"
# Its name ends in the release of rdma-core, which saves asking the package manager.
_VERBS_LIBRARIES = ("/usr/lib64/libibverbs.so.1.*", "/usr/lib/*/libibverbs.so.1.*")

ROWS = (
    Texts((*_OS_RELEASE, _BOOT_ID)),
    Entries((*_VENDOR_STACK, *_VERBS_LIBRARIES)),
    Texts((_OFED_INFO,), lines=VENDOR_RELEASE),
)


class System(NamedTuple):
    """`family` is debian, el or suse, and None for any other system."""

    name: Optional[str] = None
    distribution: Optional[str] = None
    version: Optional[str] = None
    family: Optional[str] = None
    kernel: Optional[str] = None
    boot_id: Optional[str] = None
    vendor_stack: bool = False
    vendor_release: Optional[str] = None
    verbs_library: Optional[str] = None

    @property
    def major_version(self) -> Optional[int]:
        match = re.match("[0-9]{1,9}", self.version or "")
        return int(match.group()) if match else None


def read_system(evidence: Evidence) -> System:
    release = _assignments(next(filter(None, map(evidence.value, _OS_RELEASE)), ""))
    lineage = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    pasted = evidence.output(PASTED)
    vendor = re.search(VENDOR_RELEASE, evidence.texts.get(_OFED_INFO, pasted.stdout if pasted else ""))
    libraries = (posixpath.basename(path) for path in evidence.modes if "/libibverbs.so.1." in path)
    return System(
        name=release.get("PRETTY_NAME"),
        distribution=release.get("ID"),
        version=release.get("VERSION_ID"),
        family=next((_FAMILIES[name] for name in lineage if name in _FAMILIES), None),
        kernel=evidence.value(KERNEL_RELEASE),
        boot_id=evidence.value(_BOOT_ID),
        vendor_stack=any(map(evidence.exists, _VENDOR_STACK)),
        vendor_release=vendor.group() if vendor else None,
        verbs_library=max(libraries, default=None),
    )


def _assignments(text: str) -> Dict[str, str]:
    return {key: value.strip().strip("\"'") for key, value in re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)}
