"""Connects a port to itself and proves it."""

from typing import Any, Callable, Dict, Tuple

from ...base.finding import Refusal
from .adapter import Adapter, Region, check_node, find_device, load_verbs
from .addressing import INFINIBAND, Address, choose_pkey, member_of
from .children import Parent
from .failures import NoAnswer, transfer_failed
from .queue_pair import QueuePair
from .targets import Target
from .transfers import LARGEST, Link, Transfers

Connect = Callable[[Parent], Tuple[QueuePair, QueuePair]]


def open_adapter(target: Target, parent: Parent) -> Adapter:
    check_node(target.node or "")
    verbs = load_verbs(parent.note)
    context = verbs.create("ibv_open_device", find_device(verbs, target.port.device))
    return Adapter(verbs, context, target.port.port, target.roce)


def connector(target: Target, timeout: float) -> Connect:
    """Made in the parent, where importing is still possible, and called in the child."""
    if target.port.node_type == "RNIC":
        return _through_rdma_cm(target, timeout)
    return lambda parent: _connect_directly(target, parent)


def _through_rdma_cm(target: Target, timeout: float) -> Connect:
    from .networks import local_networks
    from .rdma_cm import RdmaCm

    addresses = list(local_networks(timeout))

    def connect(parent: Parent) -> Tuple[QueuePair, QueuePair]:
        adapter = open_adapter(target, parent)
        parent.values.update(_describe(adapter.address))
        return RdmaCm(adapter.verbs, timeout).connect(target.port.device, target.port.port, addresses)

    return connect


def verify(near: QueuePair, far: QueuePair, timeout: float) -> Dict[str, Any]:
    adapter = near.adapter
    buffer = Region(adapter, LARGEST)
    far.receive_into(buffer)
    link = Link(near, buffer.window, adapter.address.mtu, adapter.has_atomics, buffer.memory, far)
    return Transfers(link, timeout, lambda what, _, error: transfer_failed(what, error)).verify()


def _connect_directly(target: Target, parent: Parent) -> Tuple[QueuePair, QueuePair]:
    adapter = open_adapter(target, parent)
    address = adapter.address
    parent.values.update(_describe(address))
    near, far = QueuePair(adapter), QueuePair(adapter)
    index = 0
    if address.transport == INFINIBAND:
        table = adapter.pkeys()
        parent.values["pkeys"] = [f"{key:#06x}" for _, key in member_of(table)]
        index, key = choose_pkey(table)
        parent.values.update(pkey=f"{key:#06x}", pkey_index=index)
    try:
        near.connect(address, far.number, far.sequence, index)
    except Refusal as refusal:
        # On RoCE this is where the kernel looks up the other end's MAC address.
        raise NoAnswer(refusal.finding) from None
    far.connect(address, near.number, near.sequence, index)
    return near, far


def _describe(address: Address) -> Dict[str, Any]:
    own = ("gid", "lid") if address.transport == INFINIBAND else ("gid", "gid_index") if address.global_route else ()
    marked = ("traffic_class",) if address.traffic_class else ()
    return {name: getattr(address, name) for name in ("transport", "mtu", *own, *marked)}
