"""One QEMU process. All that it owns is in one folder, so any later process can control or stop it."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .host import LabError, architecture, run_tool


class Image(NamedTuple):
    """What a machine starts from. Without a snapshot it boots."""

    system: Path
    repository: Path
    snapshot: Path | None = None


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, image: Image, cables: Sequence[socket.socket], *, outlive_caller: bool = False) -> None:
        """Start on a throw-away overlay. The two `cables` are datagram sockets that become eth1 and eth2."""
        self.folder.mkdir(parents=True)
        base = image.snapshot / "disk.qcow2" if image.snapshot else image.system / "disk.raw"
        run_tool("qemu-img", "create", "-f", "qcow2", "-F", base.suffix[1:], "-b", base, self.folder / "disk.qcow2")
        descriptors = [cable.fileno() for cable in cables]
        tether = [] if outlive_caller else ["setpriv", "--pdeathsig", "KILL"]
        with (self.folder / "qemu.log").open("w") as log:
            self._process = subprocess.Popen(
                [*tether, *self._command(image, descriptors)],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=descriptors,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(self._process.pid))

    def _command(self, image: Image, cables: Sequence[int]) -> list[str]:
        host = architecture()
        options = [
            ("-name", str(self.folder)),
            ("-machine", host.machine),
            ("-accel", "tcg,tb-size=512"),
            ("-cpu", host.cpu),
            ("-smp", "2"),
            ("-m", "768"),
            ("-display", "none"),
            ("-serial", "file:console.log"),
            ("-qmp", "unix:qmp,server=on,wait=off"),
            ("-bios", host.firmware),
            ("-boot", "menu=on,splash-time=0"),
            ("-drive", "if=none,id=system,file=disk.qcow2,cache=unsafe"),
            # The firmware may show GRUB only the disks that are in its boot order, as it does on aarch64.
            ("-device", "virtio-blk-pci,drive=system,bootindex=1"),
            ("-drive", f"if=none,id=repository,file={image.repository / 'disk.raw'},format=raw,readonly=on"),
            ("-device", "virtio-blk-pci,drive=repository"),
            ("-drive", f"if=none,id=efi,file={image.system / 'efi.raw'},format=raw,snapshot=on"),
            ("-device", "virtio-blk-pci,drive=efi,bootindex=0"),
            ("-device", "virtio-rng-pci"),
            ("-netdev", "user,id=eth0,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:22"),
            *(("-netdev", f"socket,id=eth{number},fd={cable}") for number, cable in enumerate(cables, 1)),
            *(("-device", f"virtio-net-pci,netdev=eth{number},romfile=") for number in range(3)),
            ("-chardev", "null,id=nowhere"),
            ("-object", "filter-redirector,id=cut,netdev=eth1,outdev=nowhere,status=off"),
        ]
        if image.snapshot:
            options.append(("-incoming", f"exec:cat {shlex.quote(str(image.snapshot / 'memory'))}"))
        return [host.emulator, "-nodefaults", *(word for option in options for word in option)]

    def wait_until_running(self) -> None:
        deadline = time.monotonic() + 120
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if self._ask("query-status")["running"]:
                    return
            time.sleep(0.1)
        raise LabError(f"QEMU did not start: {(self.folder / 'qemu.log').read_text()}")

    def ssh_port(self) -> int:
        """The free port that the kernel chose for the forward."""
        forwards = self._ask("human-monitor-command", **{"command-line": "info usernet"})
        return int(re.findall(r"HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)", forwards)[0])

    def drop_frames(self, drop: bool) -> None:
        """Lose every frame on eth1, which keeps its carrier."""
        self._ask("qom-set", path="/objects/cut", property="status", value="on" if drop else "off")

    def save(self, folder: Path) -> None:
        """Stop, leaving in `folder` a snapshot that other machines can start from."""
        self._ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        self._ask("migrate", uri=f"exec:cat > {shlex.quote(str(folder / 'memory'))}")
        while (status := self._ask("query-migrate")["status"]) != "completed":
            if status == "failed":
                raise LabError(f"QEMU could not save a snapshot in {folder}. Is the disk full?")
            time.sleep(0.1)
        self.stop()
        run_tool("cp", self.folder / "disk.qcow2", folder)

    def pid(self) -> int | None:
        """The recorded process id, if it still belongs to this machine."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            pid = int((self.folder / "pid").read_text())
            if bytes(self.folder) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                return pid
        return None

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        elif pid := self.pid():
            os.kill(pid, signal.SIGKILL)
            while self.pid():
                time.sleep(0.05)

    def _ask(self, command: str, **arguments: object) -> Any:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(120)
            monitor.connect(str(self.folder / "qmp"))
            messages = map(json.loads, monitor.makefile())
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
                monitor.sendall(json.dumps(request).encode())
                reply: Any = next((message for message in messages if "return" in message or "error" in message), None)
                if reply is None:
                    raise ConnectionResetError(f"QEMU in {self.folder} has ended")
        if "error" in reply:
            raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]
