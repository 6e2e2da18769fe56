"""One sandbox, as tests and the rack see it."""

import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

from ..card.mlx5 import pci, session
from ..card.state import Card
from . import attributes, network
from .kernel import Kernel
from .standins import LIBRARY, PATH

CHECKOUT = Path(__file__).resolve().parents[3]
UNSHARE = ("unshare", "--mount", "--uts", "--net", "--pid", "--fork")
DEVICE_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}


class _TestsCard(Card):
    """A card whose host notices at once what a test changes."""

    def __init__(self, folder, pci, on_change):
        super().__init__(folder, pci)
        self._on_change = on_change

    def set(self, **changes):
        super().set(**changes)
        self._on_change()


class Host:
    """`cards` are live views (see card/state.py); `sys` is the folder that the host sees as /sys."""

    def __init__(self, spec, rack_folder, addresses, fabrics, lock):
        self.name, self.boots, self._spec, self._lock = spec.name, 0, spec, lock
        self.next_release = os.uname().release  # what /proc says of the kernel after the next boot
        self._rack, self._home = rack_folder, rack_folder / "hosts" / spec.name
        self.sys, cards = self._home / "sys", self._home / "run/cards"
        for folder in ("upper", "work", "sys", "dev", "run/cards"):
            (self._home / folder).mkdir(parents=True, exist_ok=True)
        self.cards = [_TestsCard(cards, address, self._refresh) for address in addresses]
        self.kernel = Kernel(spec.name, self._home, [Card(cards, address) for address in addresses], fabrics)
        pci.create(self._home / "run/pci", self.cards)
        self._chips = {card.pci[:-1]: self._chip(card) for card in self.kernel.cards}
        for name, target in DEVICE_LINKS.items():
            (self._home / "dev" / name).symlink_to(target)
        self._init, self._power, self._retired = None, threading.RLock(), False
        calls = socket.create_server(str(self._home / "run/kernel"), family=socket.AF_UNIX)
        (self._home / "run/kernel").chmod(0o666)
        tools = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        tools.bind(str(self._home / "run/firmware"))
        tools.listen()
        logins = socket.create_server(("127.0.0.1", 0))
        self.port, self._listeners = logins.getsockname()[1], (calls, tools, logins)
        _in_background(_accept, calls, self._answer)
        _in_background(_accept, tools, lambda tool: session.serve(tool, lambda address: self._chips[address[:-1]]))
        _in_background(_accept, logins, self._log_in)

    def run(self, command, *, check=True, stdin="", user="root", timeout=120):
        """Run a shell line or an argument list, without SSH. The other user is "tester"."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(command, user=user, text=True, **pipes)
        result = subprocess.CompletedProcess(command, 0, *process.communicate(stdin, timeout))
        result.returncode = process.returncode
        if check and result.returncode:
            raise AssertionError(f"{self.name}: {command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
        return result

    def start(self, command, *, user="root", **popen_options):
        """As `run`, but return the Popen at once."""
        if self._init is None:
            raise ConnectionError(f"{self.name} is switched off")
        pid, argv = self._init.pid, ["/bin/sh", "-c", command] if isinstance(command, str) else command
        identity = [] if user == "root" else ["--setuid=1000", "--setgid=65534"]
        enter = ["nsenter", f"--target={pid}", "-m", "-u", "-n", f"--pid=/proc/{pid}/ns/pid_for_children", *identity]
        environment = {"PATH": PATH, "HOME": "/root" if user == "root" else "/var/tmp", "LANG": "C.UTF-8"}
        return subprocess.Popen([*enter, "--", *argv], env=environment, **popen_options)

    def read(self, path):
        return self.run(["cat", path]).stdout

    def write(self, path, text, mode=0o644):
        folder, path = shlex.quote(os.path.dirname(path)), shlex.quote(str(path))
        self.run(f"mkdir -p {folder} && rm -f {path} && cat > {path} && chmod {mode:o} {path}", stdin=text)

    def exists(self, path):
        return self.run(["test", "-e", path], check=False).returncode == 0

    def install(self, *packages):
        """Put packages in place under the distribution's names, and start nothing."""
        self.run([f"{LIBRARY}/unpack", *packages])

    def changes(self):
        """Each file that differs from the bare OS, with its bytes (None for a link or a removal)."""
        upper = self._home / "upper"
        return {
            f"/{path.relative_to(upper)}": path.read_bytes() if not path.is_symlink() and path.is_file() else None
            for path in upper.rglob("*")
            if (path.is_symlink() or not path.is_dir()) and not {"__pycache__", ".ansible"} & set(path.parts)
        }

    def status(self, card=0, port=0):
        """The PortStatus of a port on the fabric: state, lid, sm_lid, pkeys."""
        return self.kernel.status(self.cards[card].ports[port])

    def power_on(self):
        with self._power:
            if self._init is not None or self._retired:
                return
            (self._home / "run/boot_id").write_text(f"{uuid.uuid4()}\n")
            (self._home / "run/osrelease").write_text(f"{self.next_release}\n")
            self._refresh()
            fuse = os.open("/dev/fuse", os.O_RDWR)
            script = [sys.executable, "-IS", Path(__file__).with_name("boot.py")]
            shared = [CHECKOUT, os.path.realpath(sys.prefix)]
            self._init = subprocess.Popen(
                [*UNSHARE, *script, self.name, self._home, self._rack, str(fuse), *shared],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[fuse],
                start_new_session=True,
            )
            is_up = self._init.stdout.readline() == b"up\n"
            _in_background(attributes.serve, fuse, self._locked(self.kernel.show), self._locked(self.kernel.store))
            if not is_up:
                self.power_off()
                raise RuntimeError(f"{self.name} did not boot; the reason is on standard error")
            first_time = [self._spec.os, "stack" if self._spec.installed else "bare", *self._spec.packages]
            self.run([f"{LIBRARY}/startup", *(() if self.boots else first_time)])
            self.boots += 1

    def power_off(self, how="power-cycle"):
        """A dead host: its processes end, its links drop, and its SSH port hangs up."""
        with self._power:
            if self._init is None:
                return
            init, self._init = self._init, None
            init.communicate()
            with self._lock:
                self.kernel.halt()
                for card in self.kernel.cards:
                    card.record("reboot")
                    card.restart(how)

    def reboot(self):
        with self._power:
            self.power_off("reboot")
            self.power_on()

    def retire(self):
        with self._power:
            self._retired = True
            self.power_off()
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)

    def _chip(self, card):
        def reset():
            card.restart("reset")
            self.run([f"{LIBRARY}/restart-card", card.pci])

        return session.Chip(card, pci.bridge_config(self._home / "run/pci", card), reset)

    def _refresh(self):
        self._locked(self.kernel.refresh)()

    def _locked(self, function):
        def with_lock(*arguments):
            with self._lock:
                return function(*arguments)

        return with_lock

    def _log_in(self, connection):
        """sshd runs in inetd mode, so the sandbox needs no network and an idle one no process but its init."""
        if not self._power.acquire(timeout=30):
            return
        try:
            sshd = self.start(["/usr/sbin/sshd", "-i"], stdin=connection, stdout=connection, stderr=subprocess.DEVNULL)
        finally:
            self._power.release()
        connection.close()
        sshd.wait()

    def _answer(self, connection):
        """A stand-in's call to the kernel."""
        request = connection.recv(1 << 16).decode()
        is_plain = request.startswith("\0")  # as ask.c sends it
        name, *arguments = request.split("\0")[1:] if is_plain else json.loads(request)
        calls = {
            "load": self.kernel.load,
            "unload": self.kernel.unload,
            "restart_card": self.kernel.restart_card,
            "rename_devices": self.kernel.rename_devices,
            "dmesg": lambda *_: "".join(f"[    1.000000] {line}\n" for line in self.kernel.log),
            "ip": lambda *words: network.ip(self.kernel, self.sys, words),
            "reboot": lambda: _in_background(self._reboot_soon),
        }
        try:
            answer = {"value": self._locked(calls[name])(*arguments)}
        except OSError as refusal:
            answer = {"error": refusal.strerror}
        except (ValueError, IndexError):
            answer = {"error": f"Error: invalid arguments: {arguments}"}
        if is_plain:
            connection.sendall((f"\2{answer['error']}\n" if "error" in answer else f"\0{answer['value']}").encode())
        else:
            connection.sendall(json.dumps(answer).encode())

    def _reboot_soon(self):
        time.sleep(0.5)  # the command that asked for it returns first, as it does under systemd
        self.reboot()


def _accept(listener, handle):
    def serve(connection):
        with connection, contextlib.suppress(ConnectionError):
            handle(connection)

    with listener, contextlib.suppress(OSError):
        while True:
            _in_background(serve, listener.accept()[0])


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
