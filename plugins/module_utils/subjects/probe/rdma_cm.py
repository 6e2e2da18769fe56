"""Connects a port to itself through rdma_cm, since iWARP takes no connection that was made by hand."""

import os
import select
import socket
import struct
from ctypes import Structure, byref, c_int, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Iterable, Optional, Tuple

from . import abi
from .adapter import Adapter, check_node
from .addressing import RoceChoice
from .failures import READ_KERNEL_LOG, failure
from .library import Library, view
from .queue_pair import QueuePair

RDMA_PS_TCP = 0x106
RDMA_CM_EVENT_ADDR_RESOLVED, RDMA_CM_EVENT_ROUTE_RESOLVED = 0, 2
RDMA_CM_EVENT_CONNECT_REQUEST, RDMA_CM_EVENT_ESTABLISHED = 4, 9

_NODE = "/dev/infiniband/rdma_cm"
_RESOLVE_MILLISECONDS = 2000


class EventChannel(Structure):
    _fields_ = (("fd", c_int),)


class CmId(Structure):
    _fields_ = (
        ("verbs", c_void_p),
        ("channel", c_void_p),
        ("context", c_void_p),
        ("qp", c_void_p),
        ("_route", c_uint64 * 39),
        ("ps", c_int),
        ("port_num", c_uint8),
    )


class CmEvent(Structure):
    _fields_ = (("id", c_void_p), ("listen_id", c_void_p), ("event", c_int), ("status", c_int))


class ConnParam(Structure):
    _fields_ = (
        ("private_data", c_void_p),
        ("private_data_len", c_uint8),
        ("responder_resources", c_uint8),
        ("initiator_depth", c_uint8),
        ("flow_control", c_uint8),
        ("retry_count", c_uint8),
        ("rnr_retry_count", c_uint8),
        ("srq", c_uint8),
        ("qp_num", c_uint32),
    )


class RdmaCm:
    def __init__(self, verbs: Library, timeout: float) -> None:
        # librdmacm would have the kernel load rdma_ucm, and a probe changes nothing.
        if not os.path.exists(_NODE):
            raise failure("rdma-cm-missing", f"{_NODE} is absent", "what iWARP connects through", "modprobe rdma_ucm")
        check_node(_NODE)
        try:
            self._library = Library("librdmacm.so.1", verbs.note)
        except OSError as error:
            fix = "install librdmacm1 (Debian, Ubuntu, SUSE) or librdmacm (EL)"
            raise failure("rdma-cm-missing", str(error), "what iWARP connects through", fix) from None
        self._verbs, self._timeout = verbs, timeout
        self._channel = self._library.create("rdma_create_event_channel")

    def connect(self, device: str, port: int, addresses: Iterable[str]) -> Tuple[QueuePair, QueuePair]:
        """It listens only until it has connected to itself."""
        library = self._library
        listener, address = self._bind(device, port, addresses)
        library.call("rdma_listen", listener, 1)
        service = socket.ntohs(library.attempt("rdma_get_src_port", listener, returns=c_uint16))
        caller = self._new_id()
        ends = (_socket_address(address, 0), _socket_address(address, service))
        library.call("rdma_resolve_addr", caller, *ends, _RESOLVE_MILLISECONDS)
        self._expect(RDMA_CM_EVENT_ADDR_RESOLVED)
        library.call("rdma_resolve_route", caller, _RESOLVE_MILLISECONDS)
        self._expect(RDMA_CM_EVENT_ROUTE_RESOLVED)

        adapter = Adapter(self._verbs, c_void_p(view(CmId, caller).verbs), port, RoceChoice())
        terms = ConnParam(responder_resources=1, initiator_depth=1, retry_count=7, rnr_retry_count=6)
        near = self._queue_pair(adapter, caller)
        library.call("rdma_connect", caller, byref(terms))
        called = self._expect(RDMA_CM_EVENT_CONNECT_REQUEST)
        far = self._queue_pair(adapter, called)
        library.call("rdma_accept", called, byref(terms))
        for _ in (near, far):
            self._expect(RDMA_CM_EVENT_ESTABLISHED)
        library.call("rdma_destroy_id", listener)
        return near, far

    def _bind(self, device: str, port: int, addresses: Iterable[str]) -> Tuple[c_void_p, str]:
        """The kernel knows which port an address belongs to, whatever VLAN or bond is in between."""
        for address in addresses:
            identifier = self._new_id()
            refused = self._library.attempt("rdma_bind_addr", identifier, _socket_address(address, 0))
            if not refused and _owner(identifier) == (device, port):
                return identifier, address
            self._library.call("rdma_destroy_id", identifier)
        fix = "give the port's network interface an IP address; 'rdma link' names the interface"
        raise failure("probe-failed", "no IP address of the host leads to this port", "an IP address", fix)

    def _new_id(self) -> c_void_p:
        identifier = c_void_p()
        self._library.call("rdma_create_id", self._channel, byref(identifier), None, RDMA_PS_TCP)
        return identifier

    def _queue_pair(self, adapter: Adapter, identifier: c_void_p) -> QueuePair:
        def create(wanted: abi.QpInitAttr) -> c_void_p:
            self._library.call("rdma_create_qp", identifier, adapter.domain, byref(wanted))
            return c_void_p(view(CmId, identifier).qp)

        return QueuePair(adapter, create)

    def _expect(self, kind: int) -> c_void_p:
        events, pointer = select.poll(), c_void_p()
        events.register(view(EventChannel, self._channel).fd, select.POLLIN)
        if not events.poll(self._timeout * 1000):
            seen = f"rdma_cm did not connect the port to itself in {self._timeout:g} s"
            raise failure("probe-failed", seen, "a connection", "allow TCP from the port's address to itself")
        self._library.call("rdma_get_cm_event", self._channel, byref(pointer))
        event = CmEvent.from_buffer_copy(view(CmEvent, pointer))
        self._library.call("rdma_ack_cm_event", pointer)
        if event.event != kind:
            seen = f"rdma_cm gave event {event.event} with status {event.status} while connecting the port to itself"
            raise failure("probe-failed", seen, f"event {kind}", READ_KERNEL_LOG)
        return c_void_p(event.id)


def _owner(identifier: c_void_p) -> Optional[Tuple[str, int]]:
    bound = view(CmId, identifier)
    if not bound.verbs:
        return None
    device = abi.Device.from_address(abi.Context.from_address(bound.verbs).device)
    return os.fsdecode(device.name), bound.port_num


def _socket_address(address: str, port: int) -> bytes:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    layout = "!H4x16s4x" if family == socket.AF_INET6 else "!H4s8x"
    return struct.pack("=H", family) + struct.pack(layout, port, socket.inet_pton(family, address))
