"""A real ibsim, and a mirror that reports each change of a port."""

import os
import re
import struct
import subprocess
import threading
import time

from . import ibsim
from .card.face import PKEY_SLOTS, PortStatus

LEAF_PORTS = 32
SWITCH_GUID = 0x0002C90200000100
GET, SET, PKEY_TABLE = 1, 2, 0x16
# ibsim ignores the port number in a P_Key request to an adapter. The mirror marks its own requests with one.
OWN_REQUEST = 0xFE << 16
# What `ibsim -v` logs when someone else reads or writes a port's PortInfo or P_Key table.
TOUCHED = re.compile(rb"\(attr 0x1[56] mod 0x(?!fe0000|fe0001)\w+\) reached host ([0-9a-f]{16}) ")


def node_name(guid):
    """A port's SIM_HOST. Each port is a node of its own, since a client attaches only to a first port."""
    return f"{guid:016x}"


class Fabric:
    """Ports, named by GUID, on one switch or a two-level tree. All start without a link.

    `on_change(guid, status)` is called, with the reentrant `lock` held, whenever a port's PortStatus changes.
    With `udp_address` (IP, port), ibsim serves other machines on that port and the ten after it. Every client must
    use that IP: ibsim's sockets keep the local address of their first connection.
    """

    def __init__(self, folder, guids, on_change, udp_address=None, lock=None):
        self.server = udp_address or f"linkup-{os.urandom(8).hex()}"
        self.statuses = dict.fromkeys(guids, PortStatus())
        self._on_change, self._linked, self._touched = on_change, set(), set()
        self._sockets = {guid: divmod(index, LEAF_PORTS) for index, guid in enumerate(guids)}
        self._lock, self._wake, self._stopped = lock or threading.RLock(), threading.Event(), False
        with open(f"{folder}/fabric.net", "w") as file:
            file.write(self._topology())
        remote = ["-r", "-l", str(udp_address[1])] if udp_address else []
        # ibsim spins once its console is closed, so it must not outlive this process.
        command = ["setpriv", "--pdeathsig", "KILL", "ibsim", "-s", "-v", *remote, "fabric.net"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {"PATH": os.defpath, "IBSIM_SOCKNAME": str(self.server)}
        self._ibsim = subprocess.Popen(command, cwd=folder, env=environment, bufsize=0, **pipes)
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._watch, self._mirror)]
        for thread in self._threads:
            thread.start()
        self._read_to_prompt()
        self.console("")  # the first prompt comes before its sockets exist

    def link(self, guid):
        """Bring the link up, to INIT. Only a subnet manager takes it further."""
        with self._lock:
            if guid not in self._linked:
                leaf, port = self._sockets[guid]
                self._linked.add(guid)
                self.console(f'Link "{node_name(guid)}"[1] "leaf{leaf}"[{port + 1}]')
                self._refresh(guid)

    def unlink(self, guid):
        """Take the link down. The port forgets its LID and its keys."""
        with self._lock:
            if guid in self._linked:
                self._linked.remove(guid)
                self.console(f'Clear "{node_name(guid)}"[1]')
                self._refresh(guid, forget_keys=True)

    def read(self, guid):
        """The port's status now, where `statuses` may lag."""
        with self._lock:
            self._refresh(guid)
            return self.statuses[guid]

    def console(self, command):
        with self._lock:
            self._ibsim.stdin.write(f"{command}\n".encode())
            return self._read_to_prompt()

    def stop(self):
        with self._lock:
            self._stopped = True
            self._ibsim.kill()
        self._wake.set()
        for thread in self._threads:
            thread.join()
        self._ibsim.communicate()

    def _topology(self):
        leaves = range(len(self._sockets) // LEAF_PORTS + 1)
        uplink = LEAF_PORTS + 1
        blocks = [f'switchguid={SWITCH_GUID + 1 + leaf:#x}\nSwitch {uplink} "leaf{leaf}"\n' for leaf in leaves]
        if len(leaves) > 1:
            blocks = [f'{block}[{uplink}] "spine"[{leaf + 1}]\n' for leaf, block in enumerate(blocks)]
            cables = "".join(f'[{leaf + 1}] "leaf{leaf}"[{uplink}]\n' for leaf in leaves)
            blocks.append(f'switchguid={SWITCH_GUID:#x}\nSwitch {len(leaves)} "spine"\n{cables}')
        # ibsim gives a port the node's GUID plus one.
        blocks += [f'caguid={guid - 1:#x}\nHca 1 "{node_name(guid)}"\n' for guid in self._sockets]
        return "\n".join(blocks) + "\n"

    def _read_to_prompt(self):
        output = b""
        while not output.endswith(b"sim> "):
            if not (more := self._ibsim.stdout.read(65536)):
                raise RuntimeError(f"ibsim ended: {output.decode()}")
            output += more
        return output.decode().removesuffix("sim> ")

    def _watch(self):
        rest = b""
        while more := self._ibsim.stderr.read(65536):
            lines, _, rest = (rest + more).rpartition(b"\n")
            for name in TOUCHED.findall(lines):
                self._touched.add(int(name, 16))
                self._wake.set()

    def _mirror(self):
        while not self._stopped and self._wake.wait():
            time.sleep(0.01)  # a sweep touches each port several times
            self._wake.clear()
            while self._touched:
                with self._lock:
                    if self._stopped:
                        return
                    self._refresh(self._touched.pop())

    def _refresh(self, guid, forget_keys=False):
        client, blocks = self._attach(guid), range(PKEY_SLOTS // 32)
        for block in blocks if forget_keys else ():
            client.ask_own_port(SET, PKEY_TABLE, OWN_REQUEST | block, b"\xff\xff" * (block == 0))
        info = client.control(ibsim.GET_PORTINFO, b"\0")
        table = b"".join(client.ask_own_port(GET, PKEY_TABLE, OWN_REQUEST | block) for block in blocks)
        client.close()
        prefix, lid, sm_lid = struct.unpack_from(">8xQHH", info)
        pkeys = struct.unpack(f">{PKEY_SLOTS}H", table)
        status = PortStatus(info[32] & 0xF, lid, sm_lid, pkeys, prefix or PortStatus().prefix)
        if status != self.statuses[guid]:
            self.statuses[guid] = status
            self._on_change(guid, status)

    def _attach(self, guid):
        for _ in range(200):
            try:
                return ibsim.Client(self.server, node_name(guid))
            except ConnectionRefusedError:
                time.sleep(0.05)  # clients outside this process hold every slot
        return ibsim.Client(self.server, node_name(guid))
