"""Sends small datagrams along a RoCE path and back, to see what a reliable connection hides.

A connection repeats a lost packet and drops the IP header. A datagram is never repeated, and is delivered with that
header. So its echo shows the loss on the path, and the DSCP with which it arrived in each direction.
"""

import os
import struct
import time
from ctypes import byref
from typing import Dict, List, NamedTuple, Optional, Tuple

from ...base.finding import Refusal
from . import abi
from .adapter import Adapter, Region, Window
from .addressing import ROCE_V2, Address
from .api import Echo
from .queue_pair import QueuePair, work_request

COUNT = 200
# Each marker is sent until it is echoed. The first shows that the path works, the last that no echo is still under way.
_FIRST, _LAST = COUNT, COUNT + 1
_MARKER_TRIES, _SECONDS_FOR_A_MARKER, _SECONDS_FOR_AN_ECHO = 16, 0.25, 0.02
MOST_SECONDS = 2 * _MARKER_TRIES * _SECONDS_FOR_A_MARKER + COUNT * _SECONDS_FOR_AN_ECHO
# Both queues hold all datagrams of a test, so a slow host loses none.
_DEPTH = 256
# The datagram's number and, in an echo, the DSCP with which it arrived.
_PAYLOAD = struct.Struct("!II")
# An IPv6 header, or 20 unused bytes and an IPv4 header.
_HEADER_SIZE = 40
_SLOT_SIZE = _HEADER_SIZE + _PAYLOAD.size


class Mailbox(NamedTuple):
    """What the other end needs to send here."""

    queue_pair: int
    key: int


def read_dscp(header: bytes, is_ipv4: bool) -> int:
    return header[21] >> 2 if is_ipv4 else int.from_bytes(header[:2], "big") >> 6 & 0x3F


class Datagrams(QueuePair):
    kind, send_depth, receive_depth = abi.IBV_QPT_UD, _DEPTH, _DEPTH

    def __init__(self, adapter: Adapter) -> None:
        super().__init__(adapter)
        # A key with the highest bit set is for privileged users.
        self.mailbox = Mailbox(self.number, int.from_bytes(os.urandom(4), "big") >> 1)
        mask = abi.IBV_QP_PKEY_INDEX | abi.IBV_QP_PORT | abi.IBV_QP_QKEY
        self._modify(abi.IBV_QPS_INIT, mask, port_num=adapter.number, qkey=self.mailbox.key)
        self._modify(abi.IBV_QPS_RTR, 0)
        self._modify(abi.IBV_QPS_RTS, abi.IBV_QP_SQ_PSN, sq_psn=self.sequence)
        self._inbox, self._outbox = Region(adapter, _DEPTH * _SLOT_SIZE), Region(adapter, _DEPTH * _PAYLOAD.size)
        self._receive(_piece(self._inbox, slot, _SLOT_SIZE) for slot in range(_DEPTH))
        self._sent = self._received = 0
        self._destination = abi.Ud()

    def aim_at(self, other: Address, mailbox: Mailbox) -> None:
        handle = self.adapter.verbs.create("ibv_create_ah", self.adapter.domain, byref(self._path_to(other)))
        self._destination = abi.Ud(handle, *mailbox)

    def echo(self) -> None:
        """Answers all that has come. Call it when `event_file` is readable."""
        for number, _, dscp in self._read(self.take_event()):
            self._send(number, dscp)

    def measure(self, other: Address) -> Optional[Echo]:
        """None if no datagram comes back at all."""
        self.adapter.verbs.note("sending datagrams")
        echoes: Dict[int, Tuple[int, int]] = {}

        def ask(number: int, seconds: float) -> bool:
            self._send(number, 0)
            started = time.monotonic()
            while True:
                echoes.update((echoed, (there, back)) for echoed, there, back in self._read(0))
                waited = time.monotonic() - started
                if number in echoes or waited > seconds:
                    return number in echoes
                time.sleep(waited / 4)

        if not any(ask(_FIRST, _SECONDS_FOR_A_MARKER) for _ in range(_MARKER_TRIES)):
            return None
        for number in range(COUNT):
            ask(number, _SECONDS_FOR_AN_ECHO)
        any(ask(_LAST, _SECONDS_FOR_A_MARKER) for _ in range(_MARKER_TRIES))
        there, back = (sorted(set(seen)) for seen in zip(*echoes.values()))
        lost = sum(number not in echoes for number in range(COUNT))
        return Echo(COUNT, lost, self.adapter.address.traffic_class >> 2, there, other.traffic_class >> 2, back)

    def _send(self, number: int, dscp: int) -> None:
        _PAYLOAD.pack_into(self._outbox.memory, self._sent * _PAYLOAD.size, number, dscp)
        piece = _piece(self._outbox, self._sent, _PAYLOAD.size)
        request = work_request(abi.IBV_WR_SEND, piece, Window(0, 0))
        # Not signalled, so that each completion is a datagram that came.
        request.send_flags, request.wr.ud = 0, self._destination
        self.post(request)
        self._sent += 1

    def _read(self, polled: int) -> List[Tuple[int, ...]]:
        """The payload and the DSCP of each new datagram. `polled` counts the completions that are already taken."""
        first, self._received = self._received, self._received + polled + sum(iter(self.poll, 0))
        is_ipv4 = "." in self.adapter.address.gid
        slots = (
            self._inbox.memory[slot * _SLOT_SIZE : (slot + 1) * _SLOT_SIZE] for slot in range(first, self._received)
        )
        return [(*_PAYLOAD.unpack(slot[_HEADER_SIZE:]), read_dscp(slot, is_ipv4)) for slot in slots]


def open_datagrams(adapter: Adapter) -> Optional[Datagrams]:
    """None unless the port is RoCE v2 and its driver has datagrams. The reliable connection then proves it alone."""
    try:
        return Datagrams(adapter) if adapter.address.transport == ROCE_V2 else None
    except Refusal:
        return None


def _piece(region: Region, slot: int, size: int) -> abi.Sge:
    return abi.Sge(region.address + slot * size, size, region.local_key)
