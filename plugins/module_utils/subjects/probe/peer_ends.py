"""The two ends of a connection between hosts. Both run in a child.

The caller leads. The callee holds a buffer and confirms each SEND in the background, so the two hosts need not be
running a task at once.
"""

import resource
import select
from typing import Any, Dict, Mapping, NamedTuple, NoReturn, Optional, Sequence, Tuple

from ...base.finding import Refusal
from . import abi
from .adapter import Adapter, Region, Window
from .addressing import INFINIBAND, Address, choose_pkey
from .children import Parent
from .failures import Incomplete, failure, transfer_failed
from .loopback import open_adapter
from .queue_pair import QueuePair, work_request
from .targets import Target
from .transfers import LARGEST, Link, Transfers

_SMALLEST_MTU = 256
_CHECK_THE_PATH = {
    True: "check the cable and the switch port, the partitions, and the subnet manager's routes",
    False: "check the cable, the switch port's VLAN, the routes, and any firewall on UDP port 4791",
}
_CHECK_THE_MTU = {
    True: "read the subnet manager's log; on an NDR fabric, use the vendor's subnet manager",
    False: "set the MTU of every switch port on the path to at least that of the hosts' interfaces",
}


class End(NamedTuple):
    """All that Ansible carries from one host to the other."""

    address: Address
    queue_pair: int
    sequence: int
    has_atomics: bool
    window: Window = Window(0, 0)


def read_end(plain: Dict[str, Any]) -> End:
    return End(**{**plain, "address": Address(**plain["address"]), "window": Window(**plain["window"])})


def call(target: Target, partition: Optional[int], timeout: float, parent: Parent) -> None:
    adapter = open_adapter(target, parent)
    index = _pkey_index(adapter, partition)
    queue = QueuePair(adapter)
    parent.values["end"] = End(adapter.address, queue.number, queue.sequence, adapter.has_atomics)
    other = read_end(parent.pause())

    parent.values.clear()
    _connect(queue, other, index)
    mtu = min(adapter.address.mtu, other.address.mtu)
    link = Link(queue, other.window, mtu, adapter.has_atomics and other.has_atomics)
    parent.values.update(Transfers(link, timeout, lambda *how: _explain(adapter, *how)).verify(), mtu=mtu)


def answer(target: Target, calls: Sequence[Tuple[Optional[int], End]], parent: Parent) -> None:
    """One caller that cannot be reached does not stop the others."""
    # Each caller takes a file, and the only full member of a partition may have more than the usual 1,024.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    adapter = open_adapter(target, parent)
    held, parent.values["answers"] = {}, []
    for partition, other in calls:
        index = _pkey_index(adapter, partition)
        queue, buffer = QueuePair(adapter), Region(adapter, LARGEST)
        try:
            _connect(queue, other, index)
        except Refusal as refusal:
            parent.values["answers"].append({"failure": refusal.finding})
            continue
        queue.receive_into(buffer)
        queue.ask_for_event()
        held[queue.event_file] = queue, buffer
        end = End(adapter.address, queue.number, queue.sequence, adapter.has_atomics, buffer.window)
        parent.values["answers"].append({"end": end})
    parent.report()
    _send_receipts(held)


def _send_receipts(held: Mapping[int, Tuple[QueuePair, Region]]) -> NoReturn:
    """Until the session ends this process. Receipts do not signal, so each completion is a SEND that came."""
    events = select.poll()
    for file in held:
        events.register(file, select.POLLIN)
    while True:
        for file, _ in events.poll():
            queue, buffer = held[file]
            piece = abi.Sge(buffer.address, 1, buffer.local_key)
            receipt = work_request(abi.IBV_WR_SEND, piece, Window(0, 0))
            receipt.send_flags = 0
            try:
                for _ in range(queue.take_event()):
                    queue.post(receipt)
            except (Incomplete, Refusal):
                # The caller sees it fail too, and reports it.
                events.unregister(file)


def _pkey_index(adapter: Adapter, partition: Optional[int]) -> int:
    return choose_pkey(adapter.pkeys(), partition)[0] if adapter.address.transport == INFINIBAND else 0


def _connect(queue: QueuePair, other: End, pkey_index: int) -> None:
    try:
        queue.connect(other.address, other.queue_pair, other.sequence, pkey_index)
    except Refusal as refusal:
        # On RoCE this is where the kernel looks up the other end's MAC address.
        raise _unreachable(queue.adapter, refusal.finding.seen) from None


def _explain(adapter: Adapter, what: str, size: int, error: Incomplete) -> Refusal:
    if not error.unanswered:
        return transfer_failed(what, error)
    if size <= _SMALLEST_MTU:
        return _unreachable(adapter, f"{what} {error}")
    fix = _CHECK_THE_MTU[adapter.address.transport == INFINIBAND]
    return failure("mtu-mismatch", f"small messages passed, but {what} {error}", "full-sized packets pass", fix)


def _unreachable(adapter: Adapter, seen: str) -> Refusal:
    fix = _CHECK_THE_PATH[adapter.address.transport == INFINIBAND]
    return failure("peer-unreachable", seen, "an answer across the fabric", fix)
