"""The two ends of a connection between hosts. Both run in a child.

The caller leads. The callee holds a buffer and confirms each SEND in the background, so the two hosts need not be
running a task at once.
"""

import functools
import resource
import select
from typing import Any, Callable, Dict, Mapping, NamedTuple, NoReturn, Optional, Sequence, Tuple

from ...base.finding import Refusal
from . import abi
from .adapter import Adapter, Region, Window
from .addressing import INFINIBAND, Address, choose_pkey
from .children import Parent
from .datagrams import Datagrams, Mailbox, open_datagrams
from .failures import Incomplete, failure, transfer_failed
from .loopback import open_adapter
from .paths import packet_loss
from .queue_pair import QueuePair, work_request
from .targets import Target
from .transfers import LARGEST, Link, Transfers

_SMALLEST_MTU = 256
_HEAVY_LOSS = 0.03
_CHECK_THE_PATH = {
    True: "check the cable and the switch port, the partitions, and the subnet manager's routes",
    False: "check the cable, the switch port's VLAN, the routes, and any firewall on UDP port 4791",
}
_CHECK_THE_MTU = {
    True: "read the subnet manager's log; on an NDR fabric, use the vendor's subnet manager",
    False: "set the MTU of every switch port on the path to at least that of the hosts' interfaces",
}


class End(NamedTuple):
    """All that Ansible carries from one host to the other. `macs` has the MAC address of each of a host's cards."""

    address: Address
    queue_pair: int
    sequence: int
    has_atomics: bool
    window: Window = Window(0, 0)
    mailbox: Optional[Mailbox] = None
    interface: str = ""
    macs: Optional[Dict[str, str]] = None


def read_end(plain: Dict[str, Any]) -> End:
    end = End(**{**plain, "address": Address(**plain["address"]), "window": Window(**plain["window"])})
    return end._replace(mailbox=plain["mailbox"] and Mailbox(**plain["mailbox"]))


def call(target: Target, partition: Optional[int], timeout: float, parent: Parent) -> None:
    adapter = open_adapter(target, parent)
    index = _pkey_index(adapter, partition)
    queue, datagrams = QueuePair(adapter), open_datagrams(adapter)
    parent.values.update(address=adapter.address, end=_own_end(queue, Window(0, 0), datagrams))
    other = read_end(parent.pause())

    del parent.values["end"]
    _connect(queue, datagrams, other, index)
    echo = parent.values["echo"] = datagrams.measure(other.address) if datagrams and other.mailbox else None
    if echo and echo.lost >= echo.sent * _HEAVY_LOSS:
        # The transfers would time out at random, and so look like another fault.
        raise Refusal(packet_loss(echo))
    mtu = min(adapter.address.mtu, other.address.mtu)
    link = Link(queue, other.window, mtu, adapter.has_atomics and other.has_atomics)
    parent.values.update(Transfers(link, timeout, lambda *how: _explain(adapter, *how)).verify(), mtu=mtu)


def answer(target: Target, calls: Sequence[Tuple[Optional[int], End]], parent: Parent) -> None:
    """One caller that cannot be reached does not stop the others."""
    # Each caller takes a file, and the only full member of a partition may have more than the usual 1,024.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    adapter = open_adapter(target, parent)
    parent.values.update(address=adapter.address, answers=[])
    on_event: Dict[int, Callable[[], None]] = {}
    for partition, other in calls:
        index = _pkey_index(adapter, partition)
        queue, buffer = QueuePair(adapter), Region(adapter, LARGEST)
        datagrams = open_datagrams(adapter) if other.mailbox else None
        try:
            _connect(queue, datagrams, other, index)
        except Refusal as refusal:
            parent.values["answers"].append({"failure": refusal.finding})
            continue
        queue.receive_into(buffer)
        queue.ask_for_event()
        on_event[queue.event_file] = functools.partial(_send_receipts, queue, buffer)
        if datagrams:
            datagrams.ask_for_event()
            on_event[datagrams.event_file] = datagrams.echo
        parent.values["answers"].append({"end": _own_end(queue, buffer.window, datagrams)})
    parent.report()
    _serve(on_event)


def _own_end(queue: QueuePair, window: Window, datagrams: Optional[Datagrams]) -> End:
    adapter, mailbox = queue.adapter, datagrams.mailbox if datagrams else None
    return End(adapter.address, queue.number, queue.sequence, adapter.has_atomics, window, mailbox)


def _serve(on_event: Mapping[int, Callable[[], None]]) -> NoReturn:
    """Until the session ends this process."""
    events = select.poll()
    for file in on_event:
        events.register(file, select.POLLIN)
    while True:
        for file, _ in events.poll():
            try:
                on_event[file]()
            except (Incomplete, Refusal):
                # The caller sees it fail too, and reports it.
                events.unregister(file)


def _send_receipts(queue: QueuePair, buffer: Region) -> None:
    """Receipts do not signal, so each completion is a SEND that came."""
    piece = abi.Sge(buffer.address, 1, buffer.local_key)
    receipt = work_request(abi.IBV_WR_SEND, piece, Window(0, 0))
    receipt.send_flags = 0
    for _ in range(queue.take_event()):
        queue.post(receipt)


def _pkey_index(adapter: Adapter, partition: Optional[int]) -> int:
    return choose_pkey(adapter.pkeys(), partition)[0] if adapter.address.transport == INFINIBAND else 0


def _connect(queue: QueuePair, datagrams: Optional[Datagrams], other: End, pkey_index: int) -> None:
    try:
        queue.connect(other.address, other.queue_pair, other.sequence, pkey_index)
        if datagrams and other.mailbox:
            datagrams.aim_at(other.address, other.mailbox)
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
