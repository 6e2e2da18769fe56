"""Turns what lspci printed into the files that sysfs would have."""

import re

from ...module_utils.base.hardware import MELLANOX, MODELS, PHYSICAL, RECOVERY, VIRTUAL
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.scopes import DEVICES, INFINIBAND_CLASS, NVSWITCH_MARK, PCI, function_id

ADDRESS = re.compile(r"(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")

_HEADING = re.compile(rf"({ADDRESS.pattern}) [A-Z][^:]*: (.*)")
_LINK = re.compile(r"Lnk(Cap|Sta):.*?Speed ([0-9.]+)GT/s[^,]*, Width x([0-9]+)")


def add_functions(evidence: Evidence, lines: list[str]) -> None:
    here = None
    for line in lines:
        if heading := _HEADING.match(line):
            here = _add_function(evidence, heading[1], heading[2])
            if here and " Infiniband controller" in line:
                evidence.add_text(f"{here}/class", INFINIBAND_CLASS)
        elif here and (mark := re.search(NVSWITCH_MARK, line)):
            evidence.add_text(f"{here}/vpd", mark[0])
        elif here and (link := _LINK.match(line)):
            kind = "max" if link[1] == "Cap" else "current"
            evidence.add_text(f"{here}/{kind}_link_speed", link[2])
            evidence.add_text(f"{here}/{kind}_link_width", link[3])
        elif here and line.startswith("Kernel driver in use: "):
            evidence.add_link(f"{here}/driver", line.rpartition(" ")[2])


def add_virtual_ports(evidence: Evidence) -> None:
    """rdma link does not say which function a port is of. If lspci shows only virtual ones, it is of one of those."""
    identities = [function_id(evidence, pci) or "" for pci in evidence.children(PCI)]
    if identities and all(each in MODELS and MODELS[each].kind == VIRTUAL for each in identities):
        for device in evidence.children(DEVICES):
            if evidence.value(f"{DEVICES}/{device}/hca_type") is None:
                evidence.add_text(f"{DEVICES}/{device}/hca_type", f"MT{int(identities[0][-4:], 16)}")


def _add_function(evidence: Evidence, address: str, description: str) -> str | None:
    """Gives its directory, or None if it is no known card."""
    identity = _identity(description)
    if identity is None:
        return None
    # lspci leaves out the domain on a host that has only one.
    directory = f"{PCI}/{address}" if address.count(":") == 2 else f"{PCI}/0000:{address}"
    vendor, device = identity.split(":")
    evidence.add_text(f"{directory}/vendor", f"0x{vendor}")
    evidence.add_text(f"{directory}/device", f"0x{device}")
    return directory


def _identity(description: str) -> str | None:
    """The PCI id of a known card. Without -nn, it is the first id of the model that lspci names."""
    if numbers := re.search(r"\[([0-9a-f]{4}:[0-9a-f]{4})\]", description):
        return numbers[1] if numbers[1] in MODELS else None
    if "Mellanox" not in description or re.search("PCIe Bridge|SoC Management", description):
        return None
    kind = VIRTUAL if "Virtual Function" in description else RECOVERY if "Flash Recovery" in description else PHYSICAL
    named = [
        (identity, model.name)
        for identity, model in MODELS.items()
        if identity.startswith(MELLANOX) and model.kind == kind and model.name in description
    ]
    # "BlueField-2 integrated ConnectX-6 Dx" is a BlueField-2, and "ConnectX-6 Dx" is no ConnectX-6.
    return min(named, key=lambda each: (description.index(each[1]), -len(each[1])))[0] if named else None
