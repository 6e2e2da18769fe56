"""Says what a row of the table is repeated for, from the evidence collected before it."""

import re
from typing import Dict, List, Optional, Set, Tuple

from ..base.hardware import CONNECTX_7, MELLANOX, MODELS, VIRTUAL, pci_id
from . import values
from .evidence import PCI as PCI
from .evidence import Evidence
from .rows import FLASH, FUNCTION, GPU_BRIDGE, GPU_HOST, HOST, MAYBE_GPU, MAYBE_NVSWITCH, Entries, Links, Texts

DEVICES = "/sys/class/infiniband"
KERNEL_RELEASE = "/proc/sys/kernel/osrelease"
# Redaction must know the name that a host gives itself in its logs.
HOSTNAME = "/proc/sys/kernel/hostname"

# A pattern for the VPD. NVIDIA documents the first mark, which only some functions have. The second is the board's
# name, which all have: it tells them apart where a virtual machine puts each function into a slot of its own.
NVSWITCH_MARK = "SMDL=SW_MNG|Umbriel"
# The checksum's keyword ends the read-only part of every VPD, and so shows that the read worked.
VPD_END = "RV"
INFINIBAND_CLASS = "0x020700"
NVIDIA = "10de"
GPU_VENDORS = (NVIDIA, "1002")
_SM_DISABLED = 1 << 10

# All that `instances` reads. These are collected first.
ROWS = (
    Texts((KERNEL_RELEASE, HOSTNAME, f"{PCI}/*/vendor", f"{PCI}/*/device")),
    Texts((f"{DEVICES}/*/ports/*/state", f"{DEVICES}/*/ports/*/link_layer", f"{DEVICES}/*/ports/*/cap_mask")),
    Links((f"{DEVICES}/*/device",)),
    Entries((f"{PCI}/*/infiniband/*",)),
    Texts((f"{PCI}/{{pci}}/class",), each=MAYBE_NVSWITCH),
    Texts((f"{PCI}/{{pci}}/vpd",), each=MAYBE_NVSWITCH, lines=f"{NVSWITCH_MARK}|{VPD_END}", binary=True),
)


def function_id(evidence: Evidence, pci: str) -> Optional[str]:
    return pci_id(evidence.value(f"{PCI}/{pci}/vendor"), evidence.value(f"{PCI}/{pci}/device"))


def function_of(evidence: Evidence, device: str) -> Optional[str]:
    """Software devices such as rxe have no PCI function."""
    linked = evidence.links.get(f"{DEVICES}/{device}/device")
    if linked and evidence.exists(f"{PCI}/{linked}"):
        return linked
    return next((pci for pci in evidence.children(PCI) if evidence.exists(f"{PCI}/{pci}/infiniband/{device}")), None)


def nvswitch_functions(evidence: Evidence) -> Set[str]:
    """Those of the ConnectX-7 through which an HGX B200 or B300 manages its NVSwitches. A reset of it resets them.

    One marked function marks its slot. Only root may read the mark. Where it cannot be read, a slot with four
    InfiniBand functions is taken for that card: no ConnectX-7 for a fabric has more than two connectors.
    """
    functions = _connectx_7_functions(evidence)
    slots = set()
    for pci in functions:
        vpd, fourth = evidence.value(f"{PCI}/{pci}/vpd"), f"{pci[:-1]}3"
        if re.search(NVSWITCH_MARK, vpd) if vpd else (fourth in functions and _is_infiniband(evidence, fourth)):
            slots.add(pci[:-1])
    return {pci for pci in functions if pci[:-1] in slots}


def smi_devices(evidence: Evidence) -> Dict[str, str]:
    """The parent of each SMI device. A multi-plane card has one on its function, with a port for each plane.

    The parent may not host a subnet manager. Without capability masks, it is the one with fewer ports.
    """
    groups: Dict[Optional[str], List[Tuple[bool, int, str]]] = {}
    for device in evidence.children(DEVICES):
        ports = f"{DEVICES}/{device}/ports"
        if evidence.value(f"{ports}/1/link_layer") == "InfiniBand":
            # Pasted output has no PCI address. The two also share their port GUID.
            key = function_of(evidence, device) or values.guid(evidence.value(f"{ports}/1/gids/0"))
            traits = not is_sm_disabled(evidence, f"{ports}/1"), len(evidence.children(ports))
            groups.setdefault(key, []).append((*traits, device))
    pairs = (sorted(group) for key, group in groups.items() if key and len(group) == 2)
    return {smi[2]: parent[2] for parent, smi in pairs if parent[:2] != smi[:2]}


def is_sm_disabled(evidence: Evidence, port_directory: str) -> bool:
    return bool((values.integer(evidence.value(f"{port_directory}/cap_mask")) or 0) & _SM_DISABLED)


def rdma_functions(evidence: Evidence) -> List[str]:
    nvswitch = nvswitch_functions(evidence)
    return [
        pci
        for pci in evidence.children(PCI)
        if pci not in nvswitch
        if function_id(evidence, pci) in MODELS or evidence.children(f"{PCI}/{pci}/infiniband")
    ]


def gpu_vendor_functions(evidence: Evidence) -> List[str]:
    vendors = [f"0x{vendor}" for vendor in GPU_VENDORS]
    return [pci for pci in evidence.children(PCI) if evidence.value(f"{PCI}/{pci}/vendor") in vendors]


def bridges_above(evidence: Evidence, pci: str) -> Optional[List[str]]:
    """From the root port down. The links that name them are collected only on a host that may have a GPU."""
    below_root = re.search(r"/pci[0-9a-f:]+/((?:[0-9a-f:]+\.[0-7]/)*)[^/]+$", evidence.links.get(f"{PCI}/{pci}", ""))
    return below_root.group(1).split("/")[:-1] if below_root else None


def instances(evidence: Evidence, each: str) -> Dict[str, Dict[str, str]]:
    """The fields for each repetition of a row, by the subject under which a command's output is kept."""
    if each in (MAYBE_GPU, GPU_HOST, GPU_BRIDGE):
        return _gpu_instances(evidence, each)
    if each == HOST:
        return {"": {"kernel": evidence.value(KERNEL_RELEASE) or "*"}}
    if each == MAYBE_NVSWITCH:
        return {pci: {"pci": pci} for pci in _connectx_7_functions(evidence)}
    if each in (FUNCTION, FLASH):
        return {pci: {"pci": pci} for pci in rdma_functions(evidence) if each == FUNCTION or _has_flash(evidence, pci)}
    nvswitch, smi = nvswitch_functions(evidence), smi_devices(evidence)
    return {
        f"{device}/{port}": {"device": device, "port": port}
        for device in evidence.children(DEVICES)
        if device not in smi and function_of(evidence, device) not in nvswitch
        for port in evidence.children(f"{DEVICES}/{device}/ports")
        if evidence.value(f"{DEVICES}/{device}/ports/{port}/link_layer") == "InfiniBand"
        and evidence.value(f"{DEVICES}/{device}/ports/{port}/state") != "1: DOWN"
    }


def _gpu_instances(evidence: Evidence, each: str) -> Dict[str, Dict[str, str]]:
    functions = gpu_vendor_functions(evidence)
    if functions and each == GPU_HOST:
        return instances(evidence, HOST)
    if functions and each == GPU_BRIDGE:
        ends = (*functions, *rdma_functions(evidence))
        functions = [bridge for pci in ends for bridge in bridges_above(evidence, pci) or ()]
    return {pci: {"pci": pci} for pci in functions}


def _connectx_7_functions(evidence: Evidence) -> List[str]:
    return [pci for pci in evidence.children(PCI) if function_id(evidence, pci) == CONNECTX_7]


def _is_infiniband(evidence: Evidence, pci: str) -> bool:
    """Older captures lack the class."""
    devices = evidence.children(f"{PCI}/{pci}/infiniband")
    layers = [evidence.value(f"{DEVICES}/{device}/ports/1/link_layer") for device in devices]
    return evidence.value(f"{PCI}/{pci}/class") == INFINIBAND_CLASS or "InfiniBand" in layers


def _has_flash(evidence: Evidence, pci: str) -> bool:
    identity = function_id(evidence, pci) or ""
    model = MODELS.get(identity)
    return pci.endswith(".0") and identity.startswith(MELLANOX) and model is not None and model.kind != VIRTUAL
