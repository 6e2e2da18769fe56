"""Reads ESXi and illumos, which have no sysfs, from what their own tools print."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..evidence.evidence import Evidence
from ..evidence.rows import Command, Entries, Texts
from .ports import Port

ESXI = "ESXi"
ILLUMOS = "illumos"

ESXI_DEVICES = "esxi-devices"
ESXI_PACKAGES = "esxi-packages"
ILLUMOS_DEVICES = "prtconf"
ILLUMOS_LINKS = "dladm"

_ESXI_MARK = "/etc/vmware/esx.conf"
_ALIASES = "/etc/driver_aliases"

ROWS = (
    Entries((_ESXI_MARK,)),
    Texts((_ALIASES,), lines="15b3,"),
    Command(ESXI_DEVICES, ("esxcli",), ("rdma", "device", "list")),
    Command(ESXI_PACKAGES, ("esxcli",), ("software", "vib", "list"), lines="mlx[45]|-ib-"),
    Command(ILLUMOS_DEVICES, ("prtconf",), (), lines="15b3,"),
    Command(ILLUMOS_LINKS, ("dladm",), ("show-ib",)),
)

ESXI_DEVICE = re.compile(r"^(vmrdma\w+) +\S+ +(\w+) +[0-9]+ +(?:([0-9]{1,4}) Gbps)?", re.MULTILINE)
ESXI_PACKAGE = re.compile(r"^((?:nmlx[45]|net-mlx[45]|net-ib)-\S+) +([0-9]\S*) +\S", re.MULTILINE)
ILLUMOS_DEVICE = re.compile(r"\b(pci(?:ex)?15b3,[0-9a-f]{1,4})(?:, instance #[0-9]+| (\(driver not attached\)))")
# Solaris 11 has two more columns before the keys.
ILLUMOS_LINK = re.compile(r"^(\w+) +([0-9A-F]{12,16}) +([0-9A-F]{12,16}) +([1-8]) +(up|down|unknown) ", re.MULTILINE)


class Platform(NamedTuple):
    """A host that is not Linux. `packages` gives the version of each RDMA package of ESXi.

    `unattached` are the illumos device nodes with no driver, and `aliases` gives the driver for each node name.
    """

    name: str
    packages: Dict[str, str]
    unattached: List[str]
    aliases: Optional[Dict[str, str]] = None


def read_platform(evidence: Evidence) -> Optional[Platform]:
    packages = dict(ESXI_PACKAGE.findall(_printed(evidence, ESXI_PACKAGES)))
    if evidence.exists(_ESXI_MARK) or packages or _esxi_ports(evidence):
        return Platform(ESXI, packages, [])
    nodes = ILLUMOS_DEVICE.findall(_printed(evidence, ILLUMOS_DEVICES))
    if not (evidence.exists(_ALIASES) or nodes or _illumos_ports(evidence)):
        return None
    bound = re.findall(r'^(\w+) +"([^"\n]+)"', evidence.texts.get(_ALIASES, ""), re.MULTILINE)
    aliases = {node: driver for driver, node in bound} if _ALIASES in evidence.texts else None
    return Platform(ILLUMOS, {}, sorted({node for node, unattached in nodes if unattached}), aliases)


def read_ports(evidence: Evidence) -> List[Port]:
    return [*_esxi_ports(evidence), *_illumos_ports(evidence)]


def _printed(evidence: Evidence, name: str) -> str:
    output = evidence.output(name)
    return output.stdout if output else ""


def _esxi_ports(evidence: Evidence) -> List[Port]:
    return [
        Port(name, 1, 1, state=state.upper(), link_layer="Ethernet", rate_gbps=float(rate) if rate else None)
        for name, state, rate in ESXI_DEVICE.findall(_printed(evidence, ESXI_DEVICES))
    ]


def _illumos_ports(evidence: Evidence) -> List[Port]:
    return [
        Port(
            link,
            int(number),
            int(number),
            guid=f"{int(guid, 16):#018x}",
            node_guid=f"{int(node_guid, 16):#018x}",
            state={"up": "ACTIVE", "down": "DOWN"}.get(state),
            link_layer="InfiniBand",
        )
        for link, node_guid, guid, number, state in ILLUMOS_LINK.findall(_printed(evidence, ILLUMOS_LINKS))
    ]
