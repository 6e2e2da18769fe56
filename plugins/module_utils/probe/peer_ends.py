"""The two ends of a connection between hosts. Both run in a child.

The caller does all the work. The callee only holds a buffer, so the two hosts need not be running a task at once.
"""

from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

from ..finding import Refusal
from .adapter import Adapter, Region, Window
from .addressing import INFINIBAND, Address, choose_pkey
from .children import Parent
from .failures import Incomplete, failure, transfer_failed
from .loopback import open_adapter
from .queue_pair import QueuePair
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
    has_atomics: bool
    window: Window = Window(0, 0)


def read_end(plain: Dict[str, Any]) -> End:
    return End(Address(**plain["address"]), plain["queue_pair"], plain["has_atomics"], Window(**plain["window"]))


def call(target: Target, partition: Optional[int], patience: float, parent: Parent) -> None:
    adapter = open_adapter(target, parent)
    index = _pkey_index(adapter, partition)
    queue = QueuePair(adapter)
    parent.values["end"] = End(adapter.address, queue.number, adapter.has_atomics)
    other = read_end(parent.pause())

    parent.values.clear()
    _connect(queue, other, index)
    mtu = min(adapter.address.mtu, other.address.mtu)
    link = Link(queue, other.window, mtu, adapter.has_atomics and other.has_atomics)
    parent.values.update(Transfers(link, patience, lambda *how: _explain(adapter, *how)).verify(), mtu=mtu)


def answer(target: Target, calls: Sequence[Tuple[Optional[int], End]], parent: Parent) -> None:
    """One caller that cannot be reached does not stop the others."""
    adapter = open_adapter(target, parent)
    held, parent.values["answers"] = [], []
    for partition, other in calls:
        index = _pkey_index(adapter, partition)
        queue, buffer = QueuePair(adapter), Region(adapter, LARGEST)
        held.append(buffer)
        try:
            _connect(queue, other, index)
        except Refusal as refusal:
            parent.values["answers"].append({"failure": refusal.finding})
            continue
        queue.receive_into(buffer)
        parent.values["answers"].append({"end": End(adapter.address, queue.number, adapter.has_atomics, buffer.window)})
    parent.pause()


def _pkey_index(adapter: Adapter, partition: Optional[int]) -> int:
    return choose_pkey(adapter.pkeys(), partition)[0] if adapter.address.transport == INFINIBAND else 0


def _connect(queue: QueuePair, other: End, pkey_index: int) -> None:
    try:
        queue.connect(other.address, other.queue_pair, pkey_index)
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
