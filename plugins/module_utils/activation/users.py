"""Finds whatever uses a card's RDMA: processes, mounts, block storage and virtual machines."""

import contextlib
import glob
import os
import re
from itertools import chain
from typing import Collection, Iterator, List, Sequence

from ..files import read_text
from ..survey.cards import Card

# These keep a device open all the time and do no work of a user's. opensm has a guard of its own.
_DAEMONS = ("ibacm", "iwpmd", "opensm", "srp_daemon")
_RDMA_MOUNT = r"(?m)^(?:\S*@o2ib\S* (\S+) lustre|\S+ (\S+) (?:beegfs|gpfs) |\S+ (\S+) \S+ \S*(?:proto=|,)rdma6?[, ])"


def users_of(card: Card, cards: Sequence[Card]) -> List[str]:
    """`cards` are all of the host's, since a reset takes the card's virtual functions with it."""
    virtual = [each for each in cards if each.parent in card.functions]
    devices = {device for each in (card, *virtual) for device in each.devices}
    guests = [f"{each.pci}, which is bound to vfio-pci" for each in (card, *virtual) if each.driver == "vfio-pci"]
    return [*_processes(devices), *guests, *(chain(_storage(devices), _services()) if devices else ())]


def rdma_mounts(table: str) -> List[str]:
    return ["".join(columns) for columns in re.findall(_RDMA_MOUNT, table)]


def _processes(devices: Collection[str]) -> Iterator[str]:
    paths = glob.glob("/sys/class/infiniband_verbs/uverbs*/ibdev")
    nodes = {f"/dev/infiniband/{path.split('/')[-2]}" for path in paths if _value(path) in devices}
    for folder in glob.glob("/proc/[0-9]*") if nodes else ():
        if any(target in nodes for target in _open_files(folder)):
            name = _value(f"{folder}/comm")
            if name not in _DAEMONS:
                yield f"{name} (pid {os.path.basename(folder)})"


def _open_files(process: str) -> Iterator[str]:
    for descriptor in glob.glob(f"{process}/fd/*"):
        with contextlib.suppress(OSError):
            yield os.readlink(descriptor)


def _storage(devices: Collection[str]) -> Iterator[str]:
    """The kernel does not say which card a mount or an NVMe controller goes through, so these count for every card."""
    for mount in rdma_mounts(read_text("/proc/self/mounts") or ""):
        yield f"the mount {mount}"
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
    if _value("/sys/module/ko2iblnd/refcnt") not in ("", "0"):
        yield "Lustre's LNet"


def _value(path: str) -> str:
    try:
        return (read_text(path) or "").strip()
    except OSError:
        return ""
