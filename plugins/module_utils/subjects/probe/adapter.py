"""Opens a port through libibverbs, and asks it how it is addressed.

Nothing here is ever freed: each probe is a process of its own, and the kernel takes all back when it ends.
"""

import ctypes
import mmap
import os
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Iterator, List, NamedTuple

from ...devices.unusable_ports import make_node
from . import abi
from .addressing import INFINIBAND, IWARP, ROCE_V1, ROCE_V2, Address, Gid, RoceChoice, choose_roce_gid
from .failures import ALLOW_DEVICE, INSTALL_PROVIDERS, failure
from .library import Library, Note, view

# An address handle has one byte for the index of a GID.
_MOST_GIDS = 256


class Window(NamedTuple):
    """What the other end needs to reach a region."""

    address: int
    key: int


class Region:
    """`relaxed` lets the card reorder its PCIe writes, as perftest does. Some processors are far slower without."""

    def __init__(self, adapter: "Adapter", size: int, relaxed: bool = False) -> None:
        self.memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        access = abi.IBV_ACCESS_LOCAL_WRITE | adapter.remote_access
        verbs, extent = adapter.verbs, (adapter.domain, c_void_p(self.address), c_size_t(size))
        # This one leaves the flag out where the kernel does not know it.
        if relaxed and verbs.has("ibv_reg_mr_iova2"):
            access |= abi.IBV_ACCESS_RELAXED_ORDERING
            handle = verbs.create("ibv_reg_mr_iova2", *extent, ctypes.c_uint64(self.address), access)
        else:
            handle = verbs.create("ibv_reg_mr", *extent, access)
        self.local_key = view(abi.Mr, handle).lkey
        self.window = Window(self.address, view(abi.Mr, handle).rkey)


def load_verbs(note: Note) -> Library:
    try:
        return Library("libibverbs.so.1", note)
    except OSError as error:
        raise failure("provider-missing", str(error), "libibverbs and its providers", INSTALL_PROVIDERS) from None


def check_node(node: str) -> None:
    """libibverbs would pass over an absent node without a word, and wait five seconds for a closed one."""
    if not os.access(os.path.dirname(node), os.X_OK) and os.path.isdir(os.path.dirname(node)):
        fix = f"chmod 0755 {os.path.dirname(node)}"
        raise failure("device-permission", f"the directory of {node} is closed to ordinary users", "mode 0755", fix)
    if not os.path.exists(node):
        raise failure("uverbs-missing", f"{node} is absent", "the device node", make_node(node))
    if not os.access(node, os.R_OK | os.W_OK):
        mode = os.stat(node).st_mode & 0o7777
        seen = f"{node} has mode {mode:04o}, and user {os.geteuid()} may not open it"
        if mode & 0o666 == 0o666:
            raise failure("device-permission", seen, "the device opens", ALLOW_DEVICE)
        fix = f"chmod 0666 {node}, and remove the udev rule that changed it"
        raise failure("device-permission", seen, "mode 0666", fix)


def find_device(verbs: Library, name: str) -> c_void_p:
    count = c_int()
    listed = verbs.create("ibv_get_device_list", byref(count))
    for address in view(c_void_p * count.value, listed):
        if abi.Device.from_address(address).name == os.fsencode(name):
            return c_void_p(address)
    seen = "the kernel has the device, but libibverbs does not list it"
    raise failure("provider-missing", seen, "a provider for the card", INSTALL_PROVIDERS)


class Adapter:
    def __init__(self, verbs: Library, context: c_void_p, number: int, roce: RoceChoice) -> None:
        self.verbs, self.context, self.number = verbs, context, number
        device, self._port = abi.DeviceAttr(), abi.PortAttr()
        verbs.call("ibv_query_device", context, byref(device))
        verbs.call("ibv_query_port", context, number, byref(self._port))
        self._is_iwarp = (
            abi.Device.from_address(view(abi.Context, context).device).transport_type == abi.IBV_TRANSPORT_IWARP
        )
        self.has_atomics = device.atomic_cap != abi.IBV_ATOMIC_NONE and not self._is_iwarp
        self.remote_access = abi.IBV_ACCESS_REMOTE_WRITE | abi.IBV_ACCESS_REMOTE_READ
        if self.has_atomics:
            self.remote_access |= abi.IBV_ACCESS_REMOTE_ATOMIC
        self.address = self._find_address(roce)
        self.domain = verbs.create("ibv_alloc_pd", context)

    def pkeys(self) -> List[int]:
        key = (ctypes.c_uint8 * 2)()
        table = []
        for index in range(self._port.pkey_tbl_len):
            self.verbs.call("ibv_query_pkey", self.context, self.number, index, key)
            table.append(key[0] << 8 | key[1])
        return table

    def _find_address(self, roce: RoceChoice) -> Address:
        mtu = 128 << self._port.active_mtu
        if self._is_iwarp:
            return Address(IWARP, mtu)
        if self._port.link_layer == abi.IBV_LINK_LAYER_ETHERNET:
            gid = choose_roce_gid(self._gids(), roce.network, roce.addresses)
            return Address(
                ROCE_V2 if gid.is_v2 else ROCE_V1,
                mtu,
                gid.text,
                gid.slot,
                global_route=True,
                traffic_class=roce.traffic_class,
            )
        # Virtual functions share their parent's LID, and are told apart by GID.
        needs_gid = bool(self._port.flags & abi.IBV_QPF_GRH_REQUIRED)
        return Address(INFINIBAND, mtu, Gid(0, self._gid(0)).text, 0, self._port.lid, needs_gid)

    def _gid(self, slot: int) -> bytes:
        gid = abi.Gid()
        self.verbs.call("ibv_query_gid", self.context, self.number, slot, gid)
        return bytes(gid)

    def _gids(self) -> Iterator[Gid]:
        for slot in range(min(self._port.gid_tbl_len, _MOST_GIDS)):
            raw = self._gid(slot)
            if any(raw[8:]):
                yield Gid(slot, raw, self._is_v2(slot))

    def _is_v2(self, slot: int) -> bool:
        place = (self.context, self.number, slot)
        if self.verbs.has("_ibv_query_gid_ex"):
            entry = abi.GidEntry()
            self.verbs.call("_ibv_query_gid_ex", *place, byref(entry), 0, c_size_t(ctypes.sizeof(entry)))
            return bool(entry.gid_type == abi.IBV_GID_TYPE_ROCE_V2)
        # Before rdma-core 32 there is only this, which gives 0 for v1 and 1 for v2.
        version = c_int()
        if self.verbs.has("ibv_query_gid_type"):
            self.verbs.call("ibv_query_gid_type", *place, byref(version))
        return version.value == 1
