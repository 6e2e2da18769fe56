"""Reads which RDMA modules a host has, has loaded, blocks, and lists for loading at boot."""

import posixpath
import re
from typing import Dict, List, NamedTuple, Optional

from ..base.hardware import FAMILIES
from ..evidence.evidence import Evidence
from ..evidence.rows import Entries, Texts
from ..evidence.scopes import DEVICES
from .system import System

CORE_MODULES = ("ib_uverbs", "rdma_ucm", "ib_umad")
IPOIB_MODULE = "ib_ipoib"

_MODULES = (*(name for family in FAMILIES.values() for name in family.modules), *CORE_MODULES, IPOIB_MODULE)
# modprobe takes - and _ as the same letter, and files use both.
ANY_MODULE = "(" + "|".join(name.replace("_", "[-_]") for name in _MODULES) + ")"
# Loaded only as others' dependencies, which an install line stops and a blacklist line does not.
_DEPENDENCY = "(ib[-_]core|ib[-_]cm|iw[-_]cm|rdma[-_]cm|mlxfw)"
_MODPROBE_DIRECTORIES = ("/etc/modprobe.d", "/run/modprobe.d", "/usr/lib/modprobe.d", "/lib/modprobe.d")

LIST_DIRECTORIES = ("/usr/lib/modules-load.d", "/usr/local/lib/modules-load.d", "/etc/modules-load.d")
# rdma-core's udev rules have its unit load the first list once any RDMA device appears, and the second for InfiniBand.
RDMA_CORE_LISTS = ("/etc/rdma/modules/rdma.conf", "/etc/rdma/modules/infiniband.conf")
RDMA_CORE_UNIT = "rdma-load-modules@"

_UNITS = "/etc/systemd/system"
_SYSTEMD_UNIT = "systemd-modules-load"
_INSTALLED = f"/lib/systemd/system/{RDMA_CORE_UNIT}.service"


# What is on disk, and so in an image too.
STORED_ROWS = (
    Texts(
        tuple(f"{directory}/*.conf" for directory in _MODPROBE_DIRECTORIES),
        lines=f"{ANY_MODULE}|install.*{_DEPENDENCY}",
    ),
)
ROWS = (
    *STORED_ROWS,
    Texts((*(f"{directory}/*.conf" for directory in LIST_DIRECTORIES), *RDMA_CORE_LISTS), lines=ANY_MODULE),
    Entries((_INSTALLED, f"{_UNITS}/{_SYSTEMD_UNIT}.service", f"{_UNITS}/{RDMA_CORE_UNIT}*.service")),
    Texts(("/proc/modules",), lines=f"^({ANY_MODULE}|mlx_compat) "),
    Texts(("/lib/modules/{kernel}/modules.dep", "/lib/modules/{kernel}/modules.builtin"), lines=f"/{ANY_MODULE}\\.ko"),
)


class Modules(NamedTuple):
    """Only RDMA modules are listed. `loaded` includes those built in. `blocked` gives the file that blocks each."""

    loaded: Optional[List[str]] = None
    available: Optional[List[str]] = None
    blocked: Optional[Dict[str, str]] = None


def read_modules(evidence: Evidence, system: System) -> Modules:
    directory = f"/lib/modules/{system.kernel}"
    running = evidence.texts.get("/proc/modules")
    index = evidence.texts.get(f"{directory}/modules.dep")
    built_in = _module_names(evidence.texts.get(f"{directory}/modules.builtin", ""))
    # A kernel whose modules were removed has no index at all.
    index_known = index is not None or evidence.exists(f"{directory}/modules.dep") is False
    return Modules(
        loaded=None if running is None else sorted({*re.findall(r"^\w+", running, re.MULTILINE), *built_in}),
        available=sorted({*_module_names(index or ""), *built_in}) if index_known else None,
        blocked=_read_blocked(evidence),
    )


def _module_names(index: str) -> List[str]:
    return [name.replace("-", "_") for name in re.findall(f"^[^:\n]*/{ANY_MODULE}\\.ko", index, re.MULTILINE)]


def _read_blocked(evidence: Evidence) -> Dict[str, str]:
    # A file hides those of the same name in the later directories.
    in_force: Dict[str, str] = {}
    for directory in _MODPROBE_DIRECTORIES:
        for path in evidence.texts_in(directory):
            in_force.setdefault(posixpath.basename(path), path)
    # Other install lines are how Red Hat and NVIDIA hook their own set-up in.
    rule = re.compile(r"^[ \t]*(?:blacklist[ \t]+(\S+)|install[ \t]+(\S+)[ \t]+\S*\b(?:true|false)\b)", re.MULTILINE)
    return {
        (blacklisted or replaced).replace("-", "_"): path
        for path in in_force.values()
        for blacklisted, replaced in rule.findall(evidence.texts[path])
    }


def read_listed(evidence: Evidence) -> List[str]:
    """The modules listed for loading at boot. A list does not count if the site has masked or replaced its unit."""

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
