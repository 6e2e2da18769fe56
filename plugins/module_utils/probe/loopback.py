"""Connects a port to itself and proves it. This runs in the child."""

from typing import Any, Dict, Tuple

from .adapter import Adapter, Region, check_node, find_device, load_verbs
from .addressing import INFINIBAND, Address, choose_pkey
from .children import Parent
from .failures import transfer_failed
from .queue_pair import QueuePair
from .targets import Target
from .transfers import LARGEST, Link, Transfers


def open_adapter(target: Target, parent: Parent) -> Adapter:
    check_node(target.node or "")
    verbs = load_verbs(parent.note)
    context = verbs.create("ibv_open_device", find_device(verbs, target.port.device))
    return Adapter(verbs, context, target.port.port)


def connect_directly(target: Target, parent: Parent) -> Tuple[QueuePair, QueuePair, Address]:
    adapter = open_adapter(target, parent)
    address = adapter.address()
    parent.values.update(describe(address))
    near, far = QueuePair(adapter), QueuePair(adapter)
    index = 0
    if address.transport == INFINIBAND:
        index, key = choose_pkey(adapter.pkeys())
        parent.values.update(pkey=f"{key:#06x}", pkey_index=index)
    near.connect(address, address, far.number, index)
    far.connect(address, address, near.number, index)
    return near, far, address


def describe(address: Address) -> Dict[str, Any]:
    shown = ("transport", "mtu", "gid", "lid" if address.transport == INFINIBAND else "gid_index")
    return {name: getattr(address, name) for name in shown}


def verify(near: QueuePair, far: QueuePair, address: Address, patience: float) -> Dict[str, Any]:
    buffer = Region(far.adapter, LARGEST)
    far.receive_into(buffer)
    link = Link(near, buffer.window, address.mtu, near.adapter.has_atomics, buffer.memory)
    return Transfers(link, patience, lambda what, _, error: transfer_failed(what, error)).verify()
