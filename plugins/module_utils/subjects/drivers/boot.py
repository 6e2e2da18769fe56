"""Reads which modules a running host has listed to be loaded at boot."""

from typing import List, Tuple

from ...evidence.evidence import Evidence
from ...evidence.rows import Entries, Row, Texts
from ...evidence.scopes import DEVICES

LIST_DIRECTORIES = ("/usr/lib/modules-load.d", "/usr/local/lib/modules-load.d", "/etc/modules-load.d")
# rdma-core's udev rules have its unit load the first list once any RDMA device appears, and the second for InfiniBand.
RDMA_CORE_LISTS = ("/etc/rdma/modules/rdma.conf", "/etc/rdma/modules/infiniband.conf")
RDMA_CORE_UNIT = "rdma-load-modules@"

_UNITS = "/etc/systemd/system"
_SYSTEMD_UNIT = "systemd-modules-load"
_INSTALLED = f"/lib/systemd/system/{RDMA_CORE_UNIT}.service"


def rows(lines: str) -> Tuple[Row, ...]:
    return (
        Texts((*(f"{directory}/*.conf" for directory in LIST_DIRECTORIES), *RDMA_CORE_LISTS), lines=lines),
        Entries((_INSTALLED, f"{_UNITS}/{_SYSTEMD_UNIT}.service", f"{_UNITS}/{RDMA_CORE_UNIT}*.service")),
    )


def read_listed(evidence: Evidence) -> List[str]:
    """A list whose unit the site has masked or replaced does not count."""

    def is_stock(unit: str) -> bool:
        return not any(name.startswith(unit) for name in evidence.children(_UNITS))

    paths: List[str] = []
    if is_stock(_SYSTEMD_UNIT):
        # A file hides those of the same name in the earlier directories.
        paths += {
            name: f"{directory}/{name}" for directory in LIST_DIRECTORIES for name in evidence.children(directory)
        }.values()
    if evidence.exists(_INSTALLED) and is_stock(RDMA_CORE_UNIT):
        paths += RDMA_CORE_LISTS if _has_infiniband(evidence) else RDMA_CORE_LISTS[:1]
    lines = (line.strip().replace("-", "_") for path in paths for line in evidence.texts.get(path, "").split("\n"))
    return sorted(set(filter(str.isidentifier, lines)))


def _has_infiniband(evidence: Evidence) -> bool:
    return any(
        evidence.value(f"{DEVICES}/{device}/ports/{port}/link_layer") == "InfiniBand"
        for device in evidence.children(DEVICES)
        for port in evidence.children(f"{DEVICES}/{device}/ports")
    )
