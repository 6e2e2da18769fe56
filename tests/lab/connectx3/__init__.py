"""A ConnectX-3 emulated at its registers, so that the real, unmodified mstflint queries, reads and burns it.

Everything runs in a private mount namespace in which /sys holds this card alone.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from .. import images
from ..guests.cache import cached
from ..rack import Rack

PCI = "0000:7f:00.0"
PSID = "MT_1090120019"
FLASH_SIZE = 2 << 20

_HERE = Path(__file__).parent
# Given a bare address, the tool maps the card's memory, which is not emulated; pciconf- has it use the window.
_LAUNCHER = """#!/bin/sh
if [ "$1" != -d ]; then exec {mstflint} "$@"; fi
echo "$*" >> {folder}/calls
device=pciconf-$2
shift 2
LD_PRELOAD={library} exec {mstflint} -d "$device" "$@"
"""


class ConnectX3:
    """`locked` holds the flash semaphore. `interrupt_at` sends the tool SIGTERM at that write to the flash."""

    def __init__(self, folder, version, *, failsafe=True):
        self.folder, self.running, self.locked, self.interrupt_at = folder, version, False, 0
        device = folder / "sys/bus/pci/devices" / PCI
        for each in (device, folder / "state", folder / "bin"):
            each.mkdir(parents=True)
        (device / "vendor").write_text("0x15b3\n")
        (device / "device").write_text("0x1003\n")
        (device / "config").write_bytes(bytes.fromhex("b3150310").ljust(4096, b"\0"))
        (folder / "flash").write_bytes(images.image(version, PSID, failsafe=failsafe).ljust(FLASH_SIZE, b"\xff"))
        (folder / "calls").touch()
        launcher = folder / "bin/mstflint"
        launcher.write_text(_LAUNCHER.format(mstflint=shutil.which("mstflint"), folder=folder, library=_library()))
        launcher.chmod(0o755)

    @property
    def flash(self):
        return (self.folder / "flash").read_bytes()

    @property
    def burns(self):
        """The arguments of each burn that was begun."""
        return [call.split() for call in (self.folder / "calls").read_text().splitlines() if call.endswith("burn")]

    @property
    def journal_folder(self):
        return self.folder / "state/linkup/firmware"

    def run(self, *argv, stdin=""):
        card = {
            "CX3_CONFIG": f"/sys/bus/pci/devices/{PCI}/config",
            "CX3_FLASH": str(self.folder / "flash"),
            "CX3_RUNNING": self.running,
            "CX3_LOCKED": "1" * self.locked,
            "CX3_INTERRUPT": str(self.interrupt_at),
        }
        command = ["unshare", "--mount", "--propagation=private", "sh", _HERE / "enter.sh", self.folder, *argv]
        return subprocess.run(command, env=os.environ | card, input=stdin, capture_output=True, text=True)

    def query(self):
        """As the tool prints it, so that a test does not depend on the product's reading."""
        return " ".join(self.run("mstflint", "-d", PCI, "query").stdout.split())

    def module(self, name, arguments, *, check=False):
        done = self.run(*Rack.module_command(name), stdin=Rack.module_input(arguments, check=check))
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


def _library():
    source = _HERE / "registers.c"

    def build(folder):
        flags = ["-shared", "-fPIC", "-O2", "-Wall", "-Wextra"]
        subprocess.run(["gcc", *flags, "-o", folder / "registers.so", source], check=True)

    return cached("connectx3", [source.read_text()], build) / "registers.so"
