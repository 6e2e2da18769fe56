"""Says what a row of the table is repeated for, from the evidence collected before it."""

from typing import Dict, List, Optional

from ..hardware import MELLANOX, MODELS, VIRTUAL, pci_id
from .evidence import Evidence
from .rows import FLASH, FUNCTION, HOST, Entries, Links, Texts

PCI = "/sys/bus/pci/devices"
DEVICES = "/sys/class/infiniband"
KERNEL_RELEASE = "/proc/sys/kernel/osrelease"
# Redaction must know the name that a host gives itself in its logs.
HOSTNAME = "/proc/sys/kernel/hostname"

# All that `instances` reads. These are collected first.
ROWS = (
    Texts((KERNEL_RELEASE, HOSTNAME, f"{PCI}/*/vendor", f"{PCI}/*/device")),
    Texts((f"{DEVICES}/*/ports/*/state", f"{DEVICES}/*/ports/*/link_layer")),
    Links((f"{DEVICES}/*/device",)),
    Entries((f"{PCI}/*/infiniband/*",)),
)


def function_id(evidence: Evidence, pci: str) -> Optional[str]:
    return pci_id(evidence.value(f"{PCI}/{pci}/vendor"), evidence.value(f"{PCI}/{pci}/device"))


def rdma_functions(evidence: Evidence) -> List[str]:
    return [
        pci
        for pci in evidence.children(PCI)
        if function_id(evidence, pci) in MODELS or evidence.children(f"{PCI}/{pci}/infiniband")
    ]


def instances(evidence: Evidence, each: str) -> Dict[str, Dict[str, str]]:
    """The fields for each repetition of a row, by the subject under which a command's output is kept."""
    if each == HOST:
        return {"": {"kernel": evidence.value(KERNEL_RELEASE) or "*"}}
    if each in (FUNCTION, FLASH):
        return {pci: {"pci": pci} for pci in rdma_functions(evidence) if each == FUNCTION or _has_flash(evidence, pci)}
    return {
        f"{device}/{port}": {"device": device, "port": port}
        for device in evidence.children(DEVICES)
        for port in evidence.children(f"{DEVICES}/{device}/ports")
        if evidence.value(f"{DEVICES}/{device}/ports/{port}/link_layer") == "InfiniBand"
        and evidence.value(f"{DEVICES}/{device}/ports/{port}/state") != "1: DOWN"
    }


def _has_flash(evidence: Evidence, pci: str) -> bool:
    identity = function_id(evidence, pci) or ""
    model = MODELS.get(identity)
    return pci.endswith(".0") and identity.startswith(MELLANOX) and model is not None and model.kind != VIRTUAL
