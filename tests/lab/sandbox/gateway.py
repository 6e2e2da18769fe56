"""Does ib_umad's work: carries management packets between the sandboxes' programs and ibsim.

ibsim's own preload library shows one device named ibsim0, and clashes between PID namespaces. With this gateway the
real tools find their port in the sandbox's sysfs, wait their turn for one of ibsim's slots, and free it when killed.
"""

import contextlib
import errno
import itertools
import selectors
import socket
import struct
import threading
import time

from .. import ibsim

UMAD = struct.Struct("=IIIII4s4x2s34x")  # agent, status, timeout, retries, length, QP, LID
SLOTS = ibsim.MAX_CLIENTS - 1  # one is the mirror's
SUBNET_CLASSES = (0x01, 0x81)
AGENTS = 31  # an agent's number is its class modulo this, as in preload.c
PATIENCE = 2  # seconds; longer than opensm asks for, since the whole fabric shares a busy machine


class _Opening:
    """One open umad or issm device."""

    def __init__(self, connection, number):
        self.connection, self.number = connection, number
        self.kind = self.node = None
        self.process = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


class Gateway:
    def __init__(self, path, server):
        self._server, self._numbers = server, itertools.cycle(range(1, 0x10000))
        self._clients, self._served, self._waiting = {}, [], []
        self._unanswered = {}
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(path))
        self._listener.listen(1024)
        self._selector, self._running = selectors.DefaultSelector(), True
        self._selector.register(self._listener, selectors.EVENT_READ, self._accept)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self):
        self._running = False
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        for client in self._clients.values():
            client.close()
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()
        self._selector.close()

    def _serve(self):
        while self._running:
            for key, _ in self._selector.select(0.25 if self._unanswered else None):
                if self._running and key.fileobj.fileno() >= 0:
                    key.data()
            self._time_out()

    def _time_out(self):
        """opensm has no timer of its own: it waits for ever unless the kernel hands a lost request back."""
        for transaction, (deadline, opening, message) in list(self._unanswered.items()):
            if time.monotonic() < deadline:
                return
            del self._unanswered[transaction]
            _deliver(opening, message[:4] + struct.pack("=I", errno.ETIMEDOUT) + message[8:])

    def _accept(self):
        opening = _Opening(self._listener.accept()[0], next(self._numbers))
        self._selector.register(opening.connection, selectors.EVENT_READ, lambda: self._from_program(opening))

    def _from_program(self, opening):
        try:
            message = opening.connection.recv(UMAD.size + 256)
        except ConnectionResetError:
            message = b""
        if not message:
            self._close(opening)
        elif opening.node is None:
            opening.kind, opening.node = message.decode().split(":")
            self._waiting.append(opening)
            self._admit()
        else:
            self._send(opening, message)

    def _admit(self):
        for opening in list(self._waiting):
            node = opening.node
            if node not in self._clients and len(self._clients) < SLOTS:
                self._clients[node] = client = ibsim.Client(self._server, node)
                self._selector.register(client.packets, selectors.EVENT_READ, lambda node=node: self._from_fabric(node))
            if node in self._clients:
                self._waiting.remove(opening)
                self._served.append(opening)
                self._announce_manager(opening)
                _deliver(opening, b"\1")

    def _close(self, opening):
        self._selector.unregister(opening.connection)
        opening.connection.close()
        if opening in self._waiting:
            self._waiting.remove(opening)
        if opening in self._served:
            self._served.remove(opening)
            self._announce_manager(opening)
            if not self._on(opening.node):
                client = self._clients.pop(opening.node)
                self._selector.unregister(client.packets)
                client.close()
                self._admit()

    def _announce_manager(self, opening):
        if opening.kind == "issm":
            present = bool(self._on(opening.node, "issm"))
            self._clients[opening.node].control(ibsim.SET_ISSM, struct.pack("=i", present))

    def _send(self, opening, message):
        _, _, timeout, *_, queue_pair, lid = UMAD.unpack_from(message)
        mad, lid = bytearray(message[UMAD.size :]), int.from_bytes(lid, "big")
        if not _is_response(mad):
            mad[10:12] = opening.number.to_bytes(2, "big")  # part of the transaction id, which the answer repeats
            if timeout and any(each.process == opening.process for each in self._on(opening.node, "issm")):
                self._unanswered[bytes(mad[10:16])] = time.monotonic() + PATIENCE, opening, message
        source = (lid if lid == 0xFFFF else 0), int.from_bytes(queue_pair, "big"), int(mad[1] not in SUBNET_CLASSES)
        self._clients[opening.node].packets.send(ibsim.PACKET.pack(lid, *source, 0, len(mad), mad))

    def _from_fabric(self, node):
        _, lid, _, queue_pair, status, length, mad = ibsim.PACKET.unpack(self._clients[node].packets.recv(512))
        mad = mad[: length or None]
        source = queue_pair.to_bytes(4, "big"), lid.to_bytes(2, "big")
        header = UMAD.pack(mad[1] % AGENTS, status, 0, 0, UMAD.size + len(mad), *source)
        if status or _is_response(mad):
            self._unanswered.pop(mad[10:16], None)
            receivers = [each for each in self._on(node) if each.number == int.from_bytes(mad[10:12], "big")]
        else:
            managers = {each.process for each in self._on(node, "issm")}
            receivers = [each for each in self._on(node, "umad") if each.process in managers]
        for opening in receivers[:1]:
            _deliver(opening, header + mad)

    def _on(self, node, kind=None):
        return [each for each in self._served if each.node == node and kind in (None, each.kind)]


def _is_response(mad):
    return mad[3] & 0x80


def _deliver(opening, message):
    with contextlib.suppress(OSError):  # the program has gone, or is frozen with a full queue
        opening.connection.send(message, socket.MSG_DONTWAIT)
