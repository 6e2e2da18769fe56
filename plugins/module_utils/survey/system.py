"""Reads which operating system this is."""

import re
from typing import Dict, NamedTuple, Optional

from .evidence import Evidence
from .rows import Entries, Texts
from .scopes import KERNEL_RELEASE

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
_VENDOR_STACK = ("/usr/bin/ofed_info", "/etc/infiniband/openib.conf")

ROWS = (Texts((*_OS_RELEASE, _BOOT_ID)), Entries(_VENDOR_STACK))


class System(NamedTuple):
    """`family` is debian, el or suse, and None for any other system."""

    name: Optional[str] = None
    distribution: Optional[str] = None
    version: Optional[str] = None
    family: Optional[str] = None
    kernel: Optional[str] = None
    boot_id: Optional[str] = None
    vendor_stack: bool = False

    @property
    def major_version(self) -> Optional[int]:
        match = re.match("[0-9]{1,9}", self.version or "")
        return int(match.group()) if match else None


def read_system(evidence: Evidence) -> System:
    release = _assignments(next(filter(None, map(evidence.value, _OS_RELEASE)), ""))
    lineage = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    return System(
        name=release.get("PRETTY_NAME"),
        distribution=release.get("ID"),
        version=release.get("VERSION_ID"),
        family=next((_FAMILIES[name] for name in lineage if name in _FAMILIES), None),
        kernel=evidence.value(KERNEL_RELEASE),
        boot_id=evidence.value(_BOOT_ID),
        vendor_stack=any(map(evidence.exists, _VENDOR_STACK)),
    )


def _assignments(text: str) -> Dict[str, str]:
    return {key: value.strip().strip("\"'") for key, value in re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)}
