"""One end of a reliable connection."""

import os
import socket
import time
from ctypes import CFUNCTYPE, addressof, byref, c_int, c_void_p
from typing import Any, Callable, Iterable, Optional

from . import abi
from .adapter import Adapter, Region, Window
from .addressing import Address
from .failures import Incomplete, bad_status, call_failed
from .library import view

SEND_DEPTH = 128
RECEIVE_DEPTH = 16

# 4.096 us * 2^17 is half a second for each of eight tries: a busy host is not taken for a dead one.
_ACK_TIMEOUT = 17
_RETRIES = 7
# 7 would mean for ever.
_RNR_RETRIES = 6
_RNR_TIMER = 12
_HOP_LIMIT = 64

_POST = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
_POLL = CFUNCTYPE(c_int, c_void_p, c_int, c_void_p)
_NOTIFY = CFUNCTYPE(c_int, c_void_p, c_int)

_TO_INIT = abi.IBV_QP_PKEY_INDEX | abi.IBV_QP_PORT | abi.IBV_QP_ACCESS_FLAGS
_TO_RTR = abi.IBV_QP_AV | abi.IBV_QP_PATH_MTU | abi.IBV_QP_DEST_QPN | abi.IBV_QP_RQ_PSN
_TO_RTR |= abi.IBV_QP_MAX_DEST_RD_ATOMIC | abi.IBV_QP_MIN_RNR_TIMER
_TO_RTS = abi.IBV_QP_TIMEOUT | abi.IBV_QP_RETRY_CNT | abi.IBV_QP_RNR_RETRY | abi.IBV_QP_SQ_PSN
_TO_RTS |= abi.IBV_QP_MAX_QP_RD_ATOMIC


def work_request(opcode: int, piece: abi.Sge, far: Window) -> abi.SendWr:
    """The caller keeps `piece` alive."""
    request = abi.SendWr(sg_list=addressof(piece), num_sge=1, opcode=opcode, send_flags=abi.IBV_SEND_SIGNALED)
    remote = request.wr.atomic if opcode == abi.IBV_WR_ATOMIC_CMP_AND_SWP else request.wr.rdma
    remote.remote_addr, remote.rkey = far
    return request


class QueuePair:
    """Each has its own completion queue. `create` makes the queue pair where rdma_cm must own it."""

    kind, send_depth, receive_depth = abi.IBV_QPT_RC, SEND_DEPTH, RECEIVE_DEPTH

    def __init__(self, adapter: Adapter, create: Optional[Callable[[abi.QpInitAttr], c_void_p]] = None) -> None:
        self.adapter = adapter
        verbs, context = adapter.verbs, adapter.context
        self._channel = verbs.create("ibv_create_comp_channel", context)
        self.event_file: int = view(abi.CompChannel, self._channel).fd
        # When a queue pair fails, even its unsignalled requests complete.
        self._completions = verbs.create(
            "ibv_create_cq", context, self.send_depth + self.receive_depth, None, self._channel, 0
        )
        wanted = abi.QpInitAttr(
            send_cq=self._completions,
            recv_cq=self._completions,
            cap=abi.QpCap(self.send_depth, self.receive_depth, 1, 1),
            qp_type=self.kind,
        )
        self._handle = create(wanted) if create else verbs.create("ibv_create_qp", adapter.domain, byref(wanted))
        self.number: int = view(abi.Qp, self._handle).qp_num
        # Numbers are used again. Should the other end be gone, a job that now has its number must not take our packets.
        self.sequence = int.from_bytes(os.urandom(3), "big")
        calls = view(abi.Context, context)
        self._post_send, self._post_recv = _POST(calls.post_send), _POST(calls.post_recv)
        self._poll, self._notify = _POLL(calls.poll_cq), _NOTIFY(calls.req_notify_cq)
        self._rejected = byref(c_void_p())
        self._done = (abi.Wc * 2)()

    def connect(self, other: Address, other_number: int, other_sequence: int, pkey_index: int) -> None:
        own, port = self.adapter.address, self.adapter.number
        access = self.adapter.remote_access
        self._modify(abi.IBV_QPS_INIT, _TO_INIT, pkey_index=pkey_index, port_num=port, qp_access_flags=access)
        self._modify(
            abi.IBV_QPS_RTR,
            _TO_RTR,
            ah_attr=self._path_to(other),
            path_mtu=(min(own.mtu, other.mtu) // 256).bit_length(),
            dest_qp_num=other_number,
            rq_psn=other_sequence,
            max_dest_rd_atomic=1,
            min_rnr_timer=_RNR_TIMER,
        )
        self._modify(
            abi.IBV_QPS_RTS,
            _TO_RTS,
            sq_psn=self.sequence,
            timeout=_ACK_TIMEOUT,
            retry_cnt=_RETRIES,
            rnr_retry=_RNR_RETRIES,
            max_rd_atomic=1,
        )

    def receive_into(self, region: Region) -> None:
        """Fills the receive queue, which is deep enough for all that a probe sends."""
        self._receive([abi.Sge(region.address, len(region.memory), region.local_key)] * self.receive_depth)

    def post(self, first: abi.SendWr) -> None:
        _check("ibv_post_send", self._post_send(self._handle, byref(first), self._rejected))

    def ask_for_event(self) -> None:
        """The next completion makes `event_file` readable."""
        _check("ibv_req_notify_cq", self._notify(self._completions, 0))

    def take_event(self) -> int:
        """Asks for the next one, and polls."""
        # Events need acknowledging only before their queue is destroyed, and the kernel does that.
        self.adapter.verbs.call("ibv_get_cq_event", self._channel, byref(c_void_p()), byref(c_void_p()))
        # Before polling, or a completion in between would raise no event.
        self.ask_for_event()
        return self.poll()

    def poll(self) -> int:
        """How many requests have completed."""
        count: int = self._poll(self._completions, len(self._done), self._done)
        if count < 0:
            raise Incomplete(count, "could not be followed: ibv_poll_cq failed")
        for done in self._done[:count]:
            if done.status:
                raise bad_status(done.status, done.vendor_err)
        return count

    def wait(self, timeout: float, completions: int = 1) -> None:
        started = time.monotonic()
        while True:
            completions -= self.poll()
            if completions <= 0:
                return
            waited = time.monotonic() - started
            if waited > timeout:
                raise Incomplete(None, f"did not complete in {timeout:g} s")
            time.sleep(waited / 8)

    def _receive(self, pieces: Iterable[abi.Sge]) -> None:
        self.adapter.verbs.note("ibv_post_recv")
        for piece in pieces:
            request = abi.RecvWr(sg_list=addressof(piece), num_sge=1)
            _check("ibv_post_recv", self._post_recv(self._handle, byref(request), self._rejected))

    def _path_to(self, other: Address) -> abi.AhAttr:
        own = self.adapter.address
        path = abi.AhAttr(dlid=other.lid, port_num=self.adapter.number)
        if own.global_route or other.global_route:
            path.is_global = 1
            gid = abi.Gid.from_buffer_copy(socket.inet_pton(socket.AF_INET6, other.gid))
            path.grh = abi.GlobalRoute(
                dgid=gid, sgid_index=own.gid_index, hop_limit=_HOP_LIMIT, traffic_class=own.traffic_class
            )
        return path

    def _modify(self, state: int, mask: int, **values: Any) -> None:
        attributes = abi.QpAttr(qp_state=state, **values)
        self.adapter.verbs.call("ibv_modify_qp", self._handle, byref(attributes), mask | abi.IBV_QP_STATE)


def _check(function: str, status: int) -> None:
    if status:
        raise call_failed(function, abs(status))
