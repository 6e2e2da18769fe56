"""Finds whatever uses a card's RDMA: processes, mounts, block storage and virtual machines."""

import contextlib
import glob
import os
import re
from itertools import chain
from typing import Collection, Iterator, List, Sequence

from ..base.commands import run
from ..base.files import read_text
from ..devices.cards import Card
from ..evidence.scopes import PCI

# These keep a device open all the time and do no work of a user's. opensm has a guard of its own.
_DAEMONS = ("ibacm", "iwpmd", "opensm", "srp_daemon")
# Jobs on Omni-Path and TrueScale go through PSM, and need not open a verbs device.
_PSM_NODES = {"hfi1": "hfi1_[0-9]+", "ib_qib": "ipath[0-9]*"}
_TARGETS = "/sys/kernel/config/target"
_RDMA_MOUNTS = (
    r"\S*@o2ib\S* \S+ lustre ",
    # These two do not say what they run over.
    r"\S+ \S+ (beegfs|gpfs) ",
    r"\S+ \S+ \S+ \S*(proto=|,)rdma6?[, ]",
)


def users_of(card: Card, cards: Sequence[Card]) -> List[str]:
    """Without `vf_users`. `cards` are all of the host's, since the kernel's storage may run over a virtual function."""
    virtual = [each for each in cards if each.parent in card.functions]
    devices = {device for each in (card, *virtual) for device in each.devices}
    kernel = chain(_storage(devices), _services()) if devices else ()
    return [*_holders(_nodes(card)), *_guests(card.functions), *kernel]


def vf_users(vfs: Sequence[str], *, is_drained: bool) -> List[str]:
    """Whatever uses these virtual functions. On a drained host, only a VF that is held open still counts."""
    # Xen does not show whether a guest has the device.
    of_xen = [pci for pci in vfs if _driver(pci) == "pciback"]
    held = list(_holders([node for pci in vfs for node in (*_verbs_nodes(pci), *_vfio_nodes(pci))]))
    return [*held, *_guests(of_xen)] if is_drained else [*held, *_guests(vfs), *_interface_users(vfs)]


def processes() -> List[str]:
    return glob.glob("/proc/[0-9]*")


def process_name(process: str) -> str:
    return _value(f"{process}/comm")


def _nodes(card: Card) -> List[str]:
    """Patterns for the card's files in /dev."""
    every = glob.glob("/sys/class/infiniband_verbs/uverbs*")
    verbs = [f"infiniband/{os.path.basename(path)}" for path in every if _value(f"{path}/ibdev") in card.devices]
    psm = [_PSM_NODES[card.driver]] if card.driver in _PSM_NODES else []
    return [*verbs, *(node for pci in card.functions for node in _verbs_nodes(pci)), *psm]


def _verbs_nodes(pci: str) -> List[str]:
    """A device that a container has taken shows only under its function."""
    return [f"infiniband/{os.path.basename(path)}" for path in glob.glob(f"{PCI}/{pci}/infiniband_verbs/uverbs*")]


def _vfio_nodes(pci: str) -> List[str]:
    """A guest opens the function's IOMMU group or, with iommufd, the device itself."""
    if "vfio" not in _driver(pci):
        return []
    group = os.path.basename(os.path.realpath(f"{PCI}/{pci}/iommu_group"))
    devices = [f"vfio/devices/{os.path.basename(path)}" for path in glob.glob(f"{PCI}/{pci}/vfio-dev/*")]
    return [f"vfio/(noiommu-)?{re.escape(group)}", *devices]


def _interface_users(vfs: Sequence[str]) -> Iterator[str]:
    interfaces = {pci: os.listdir(f"{PCI}/{pci}/net") for pci in vfs if os.path.isdir(f"{PCI}/{pci}/net")}
    listing = run(["ip", "-o", "address", "show"]).stdout if interfaces else ""
    addressed = set(re.findall(r"(?m)^[0-9]+: (\S+) .* scope global", listing))
    for pci, names in interfaces.items():
        if not names:
            yield f"a container, which has the interface of {pci}"
        for name in names:
            if name in addressed:
                yield f"{name} on {pci}, which has an IP address"
            elif glob.glob(f"{PCI}/{pci}/net/{glob.escape(name)}/upper_*"):
                yield f"{name} on {pci}, which carries another interface"


def _driver(pci: str) -> str:
    return os.path.basename(os.path.realpath(f"{PCI}/{pci}/driver"))


def _holders(nodes: Sequence[str]) -> Iterator[str]:
    # A job in a chroot has its /dev elsewhere, and a node may have been made anew since the job opened it.
    is_node = re.compile(rf"/dev/({'|'.join(nodes)})( \(deleted\))?$").search
    for process in processes() if nodes else ():
        if any(map(is_node, _open_files(process))) and process_name(process) not in _DAEMONS:
            yield f"{process_name(process)} (pid {os.path.basename(process)})"


def _guests(functions: Sequence[str]) -> Iterator[str]:
    for pci in functions:
        driver = _driver(pci)
        if "vfio" in driver or driver == "pciback":
            yield f"{pci}, which is bound to {driver}"


def _open_files(process: str) -> Iterator[str]:
    for descriptor in glob.glob(f"{process}/fd/*"):
        with contextlib.suppress(OSError):
            yield os.readlink(descriptor)


def _storage(devices: Collection[str]) -> Iterator[str]:
    """The kernel does not say which card a mount or an NVMe controller goes through, so these count for every card."""
    for line in (read_text("/proc/self/mounts") or "").splitlines():
        if any(re.match(pattern, line) for pattern in _RDMA_MOUNTS):
            yield f"the mount {line.split()[1]}"
    for path in glob.glob("/sys/class/nvme/*/transport"):
        if _value(path) == "rdma":
            yield f"the NVMe controller {path.split('/')[-2]}"
    for path in glob.glob("/sys/class/scsi_host/*/local_ib_device"):
        if _value(path) in devices:
            yield f"the SRP target on {path.split('/')[-2]}"
    for path in glob.glob("/sys/class/scsi_host/*/proc_name"):
        if _value(path) == "iscsi_iser":
            yield f"the iSER target on {path.split('/')[-2]}"


def _services() -> Iterator[str]:
    """What the kernel serves to other hosts, with no process or RDMA mount to show for it."""
    if re.search("(?m)^rdma ", _value("/proc/fs/nfsd/portlist")):
        yield "the NFS server"
    for port in glob.glob("/sys/kernel/config/nvmet/ports/*"):
        if _value(f"{port}/addr_trtype") == "rdma" and glob.glob(f"{port}/subsystems/*"):
            yield f"the NVMe target on port {os.path.basename(port)}"
    if any(_value(path) == "1" for path in glob.glob(f"{_TARGETS}/iscsi/*/tpgt_*/np/*/iser")):
        yield "this host's iSER target"
    if any(_value(path) == "1" for path in glob.glob(f"{_TARGETS}/srpt/*/tpgt_*/enable")):
        yield "this host's SRP target"
    if _value("/sys/module/ko2iblnd/refcnt") not in ("", "0"):
        yield "Lustre's LNet"


def _value(path: str) -> str:
    try:
        return (read_text(path) or "").strip()
    except OSError:
        return ""
