"""Reads the GPUs, the PCIe tree around them and the cards, and the settings of NCCL and UCX."""

import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ...devices import pcie
from ...devices.pcie import PcieLink
from ...devices.ports import MEMBERSHIP_BIT, Port
from ...devices.survey import FactReader
from ...evidence import values
from ...evidence.evidence import Evidence
from ...evidence.rows import FUNCTION, GPU_BRIDGE, GPU_HOST, MAYBE_GPU, Entries, Links, Texts
from ...evidence.scopes import DEVICES, NVIDIA, PCI, bridges_above, function_id, gpu_vendor_functions

NCCL_FILE = "/etc/nccl.conf"
UCX_FILE = "/etc/ucx/ucx.conf"
# For each bridge that Linkup has cleared in this boot, a file with the register as it was.
CLEARED = "/run/linkup-acs"

_HERE = f"{PCI}/{{pci}}"
_LINK = tuple(f"{_HERE}/{name}" for name in pcie.FILES)
_DRIVERS = "/sys/bus/pci/drivers"
_PROCESSOR = "/sys/devices/system/cpu/modalias"
# Bit 31 of word 4 of the x86 features.
_HYPERVISOR = ",009F"
_NVIDIA_VERSION = "/proc/driver/nvidia/version"
_AMD_DRIVER = "/sys/module/amdgpu"
_PEER_MEMORY = (
    "/sys/module/nvidia_peermem/version",
    *(f"/sys/kernel/mm/memory_peers/{name}/version" for name in ("nv_mem", "nv_mem_nc", "amdkfd")),
)
_DATA_DIRECT = "15b3:2100"

ROWS = (
    Texts((NCCL_FILE, UCX_FILE)),
    # GPU_BRIDGE follows from these.
    Links((f"{PCI}/*",), each=GPU_HOST),
    Texts((f"{_HERE}/class", f"{_HERE}/numa_node", f"{_HERE}/iommu_group/type", *_LINK), each=MAYBE_GPU),
    Texts((f"{_HERE}/iommu_group/type",), each=FUNCTION),
    Texts((f"{_HERE}/subsystem_vendor", f"{_HERE}/subsystem_device", *_LINK), each=GPU_BRIDGE),
    Texts((f"{_HERE}/config",), each=GPU_BRIDGE, acs=True),
    Texts((f"{CLEARED}/{{pci}}",), each=GPU_BRIDGE),
    Texts((_PROCESSOR,), each=GPU_HOST),
    # The rest of it names the user and the host that built the driver.
    Texts((_NVIDIA_VERSION,), each=GPU_HOST, lines="(Open )?Kernel Module", binary=True),
    Texts(
        ("/boot/config-{kernel}",), each=GPU_HOST, lines="PCI_P2PDMA|DMABUF_MOVE_NOTIFY|ON_DEMAND_PAGING|_INFINIBAND="
    ),
    Entries((*_PEER_MEMORY, _AMD_DRIVER, f"{_DRIVERS}/*vfio*/*:*:*", f"{_DRIVERS}/pciback/*:*:*"), each=GPU_HOST),
    Links((f"{PCI}/*/virtfn0",), each=GPU_HOST),
)


class Function(NamedTuple):
    """A GPU, a card's function or a bridge. `bridges` are those above it, from the root port down.

    `acs` is a bridge's ACS control register, and `acs_before` what it was if Linkup has cleared it.
    `translated`: an IOMMU translates its addresses.
    """

    bridges: List[str]
    pci_id: Optional[str] = None
    subsystem: Optional[str] = None
    numa_node: Optional[int] = None
    link: PcieLink = PcieLink()
    acs: Optional[int] = None
    translated: bool = False
    acs_before: Optional[int] = None


class Software(NamedTuple):
    """`nvidia` is the kind of its loaded driver: open or proprietary. `kernel_options` are those that dma-buf needs."""

    nvidia: Optional[str] = None
    amd: bool = False
    peer_memory: bool = False
    kernel_options: Optional[List[str]] = None


class Facts(NamedTuple):
    """`files` lacks a file of which nothing is known, and has None for one that is absent.

    `pkey_indexes` has, for each port, the place of each P_Key of which it is a full member.
    `with_vfs` are the functions that have virtual functions, and `passed_through` those that are given to guests.
    """

    files: Dict[str, Optional[str]]
    pkey_indexes: Dict[str, Dict[str, int]]
    gpus: Optional[List[str]] = None
    functions: Dict[str, Function] = {}  # noqa: RUF012
    with_vfs: List[str] = []  # noqa: RUF012
    passed_through: List[str] = []  # noqa: RUF012
    software: Optional[Software] = None
    is_x86: bool = False
    is_guest: bool = False
    data_direct: bool = False


def read_facts(evidence: Evidence, ports: Sequence[Port]) -> Facts:
    known = [path for path in (NCCL_FILE, UCX_FILE) if path in evidence.texts or evidence.exists(path) is False]
    facts = Facts(
        files={path: evidence.texts.get(path) for path in known},
        pkey_indexes={port.name: _pkey_indexes(evidence, port) for port in ports if port.is_infiniband},
        gpus=_gpus(evidence),
    )
    if not facts.gpus:
        return facts
    with_vfs = [pci for pci in evidence.children(PCI) if evidence.exists(f"{PCI}/{pci}/virtfn0")]
    given = sorted(pci for driver in evidence.children(_DRIVERS) for pci in evidence.children(f"{_DRIVERS}/{driver}"))
    ends = [*facts.gpus, *(port.pci for port in ports if port.pci)]
    shown = {*ends, *with_vfs, *given, *(bridge for pci in ends for bridge in bridges_above(evidence, pci) or ())}
    functions = {pci: _read_function(evidence, pci) for pci in sorted(shown)}
    processor = evidence.value(_PROCESSOR) or ""
    return facts._replace(
        functions={pci: function for pci, function in functions.items() if function},
        with_vfs=with_vfs,
        passed_through=given,
        software=_read_software(evidence) if evidence.was_searched(_NVIDIA_VERSION) else None,
        is_x86=processor.startswith("cpu:type:x86"),
        # On other processors, a guest shows by a virtual function that has no physical one.
        is_guest=(processor.startswith("cpu:type:x86") and _HYPERVISOR in processor)
        or any(port.virtual and evidence.exists(f"{PCI}/{port.pci}/physfn") is False for port in ports),
        data_direct=any(function_id(evidence, pci) == _DATA_DIRECT for pci in evidence.children(PCI)),
    )


def _gpus(evidence: Evidence) -> Optional[List[str]]:
    classes = {pci: evidence.value(f"{PCI}/{pci}/class") for pci in gpu_vendor_functions(evidence)}
    found = [pci for pci, kind in classes.items() if _is_gpu(function_id(evidence, pci) or "", kind or "")]
    return found if found or (all(classes.values()) and evidence.was_searched(PCI)) else None


def _is_gpu(pci_id: str, kind: str) -> bool:
    """An NVSwitch has the class of a bridge. AMD's Instinct cards are accelerators or "other" display controllers."""
    if pci_id.startswith(NVIDIA):
        return kind.startswith(("0x03", "0x12"))
    # Outside this range, AMD's video chips are consoles, parts of a processor, or too old to compute.
    return kind.startswith(("0x12", "0x0380")) or (kind.startswith("0x03") and "6600" <= pci_id[5:] < "8000")


def _read_function(evidence: Evidence, pci: str) -> Optional[Function]:
    here, bridges = f"{PCI}/{pci}", bridges_above(evidence, pci)
    if bridges is None:
        return None
    vendor, device = (evidence.value(f"{here}/subsystem_{part}") for part in ("vendor", "device"))
    return Function(
        bridges=bridges,
        pci_id=function_id(evidence, pci),
        subsystem=f"{vendor[2:]}:{device[2:]}" if vendor and device else None,
        numa_node=values.integer(evidence.value(f"{here}/numa_node")),
        link=pcie.read_link(evidence, pci),
        acs=values.integer(evidence.value(f"{here}/config")),
        translated=(evidence.value(f"{here}/iommu_group/type") or "").startswith("DMA"),
        acs_before=values.integer(evidence.value(f"{CLEARED}/{pci}")),
    )


def _read_software(evidence: Evidence) -> Software:
    version = evidence.value(_NVIDIA_VERSION)
    config = next((text for path, text in evidence.texts_in("/boot").items() if "/config-" in path), "")
    return Software(
        nvidia=version and ("open" if "Open Kernel Module" in version else "proprietary"),
        amd=bool(evidence.exists(_AMD_DRIVER)),
        peer_memory=any(map(evidence.exists, _PEER_MEMORY)),
        kernel_options=re.findall(r"^CONFIG_(\w+)=[ym]", config, re.MULTILINE) or None,
    )


def _pkey_indexes(evidence: Evidence, port: Port) -> Dict[str, int]:
    table = f"{DEVICES}/{port.device}/ports/{port.port}/pkeys"
    full = {key for key in port.pkeys or () if int(key, 16) & MEMBERSHIP_BIT}
    indexes = {}
    for index in range(len(evidence.children(table))):
        key = evidence.value(f"{table}/{index}") or ""
        if key in full:
            full.remove(key)
            indexes[f"{int(key, 16) - MEMBERSHIP_BIT:#06x}"] = index
        if not full:
            break
    return indexes


GPU_FACTS = FactReader("gpu", Facts, ROWS, lambda evidence, survey: read_facts(evidence, survey.ports))
