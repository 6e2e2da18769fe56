"""Finds whatever uses a card's RDMA: processes, mounts, block storage and virtual machines."""

import contextlib
import glob
import os
import re
from itertools import chain
from typing import Collection, Iterator, List, Sequence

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
    """`cards` are all of the host's, since a reset takes the card's virtual functions with it."""
    virtual = [each for each in cards if each.parent in card.functions]
    devices = {device for each in (card, *virtual) for device in each.devices}
    functions = [pci for each in (card, *virtual) for pci in each.functions]
    kernel = chain(_storage(devices), _services()) if devices else ()
    return [*_holders(_nodes(card, functions, devices)), *_guests(functions), *kernel]


def processes() -> List[str]:
    return glob.glob("/proc/[0-9]*")


def process_name(process: str) -> str:
    return _value(f"{process}/comm")


def _nodes(card: Card, functions: Sequence[str], devices: Collection[str]) -> List[str]:
    """Patterns for the card's files in /dev. A device that a container has taken shows only under its function."""
    verbs = [path for path in glob.glob("/sys/class/infiniband_verbs/uverbs*") if _value(f"{path}/ibdev") in devices]
    verbs += [path for pci in functions for path in glob.glob(f"{PCI}/{pci}/infiniband_verbs/uverbs*")]
    psm = [_PSM_NODES[card.driver]] if card.driver in _PSM_NODES else []
    return [f"infiniband/{os.path.basename(path)}" for path in verbs] + psm


def _holders(nodes: Sequence[str]) -> Iterator[str]:
    # A job in a chroot has its /dev elsewhere, and a node may have been made anew since the job opened it.
    is_node = re.compile(rf"/dev/({'|'.join(nodes)})( \(deleted\))?$").search
    for process in processes() if nodes else ():
        if any(map(is_node, _open_files(process))) and process_name(process) not in _DAEMONS:
            yield f"{process_name(process)} (pid {os.path.basename(process)})"


def _guests(functions: Sequence[str]) -> Iterator[str]:
    for pci in functions:
        driver = os.path.basename(os.path.realpath(f"{PCI}/{pci}/driver"))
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
