"""A client of ibsim, speaking the datagrams of its include/ibsim.h."""

import socket
import struct

CONTROL = struct.Struct("=IIII64s")  # magic, client, type, length, data
PACKET = struct.Struct(">H2xH2xIII4xQ256s")  # dlid, slid, dqp, sqp, status, length, MAD
ERROR, CONNECT, DISCONNECT, GET_PORTINFO, SET_ISSM = 0, 1, 2, 8, 9
MAX_CLIENTS = 10


class Client:
    """Attached at one node. `server` is ibsim's socket name or, for `ibsim -r` on this machine, its (IP, port)."""

    def __init__(self, server, node):
        self._server, self._slot = server, 0
        self._control, self.packets = self._socket(), self._socket(bind=isinstance(server, tuple))
        self._control.connect(self._address("ctl", 0))
        if isinstance(server, tuple):
            identity = self.packets.getsockname()[1]
        else:
            identity = self.packets.fileno() | 1 << 30  # above every process id, which umad2sim uses here
            self.packets.bind(self._address(f"in{identity}", 0))
        (self._slot,) = struct.unpack_from(
            "=I", self.control(CONNECT, struct.pack("=III32s", identity, 0, 0, node.encode()))
        )
        self.packets.connect(self._address(f"out{self._slot}", self._slot + 1))

    def control(self, kind, data=b""):
        self._control.send(CONTROL.pack(0xDEADBEEF, self._slot, kind, len(data), data))
        _, _, answer, _, data = CONTROL.unpack(self._control.recv(CONTROL.size))
        if answer == ERROR:
            raise ConnectionRefusedError("ibsim has no free slot, or no such node")
        return data

    def ask_own_port(self, method, attribute, modifier, data=b""):
        """Send a directed-route SMP of no hops, and return the data of the answer."""
        header = struct.pack(">BBBB4xQH2xI8xHH28x", 1, 0x81, 1, method, 1, attribute, modifier, 0xFFFF, 0xFFFF)
        self.packets.send(PACKET.pack(0xFFFF, 0xFFFF, 0, 0, 0, 256, header + data))
        return PACKET.unpack(self.packets.recv(PACKET.size))[-1][64:128]

    def close(self):
        self.control(DISCONNECT)
        self._control.close()
        self.packets.close()

    def _socket(self, bind=True):
        remote = isinstance(self._server, tuple)
        endpoint = socket.socket(socket.AF_INET if remote else socket.AF_UNIX, socket.SOCK_DGRAM)
        endpoint.settimeout(30)
        if bind:
            endpoint.bind((self._server[0], 0) if remote else "")
        return endpoint

    def _address(self, name, offset):
        if isinstance(self._server, tuple):
            return self._server[0], self._server[1] + offset
        return f"\0{self._server}:{name}\0"
