"""Guests saved while running, so that a rack starts in seconds."""

import socket
import tempfile
from pathlib import Path

from .cache import cached
from .guest import Guest
from .host import architecture, run_tool
from .machine import Image
from .repository import RDMA_PACKAGES, repository_image
from .system import DEBIAN_12, system_image

BOOTED = """
systemctl is-system-running --wait
update-grub
apt-get update
python3 -c 'import apt, argparse, ctypes, json, subprocess, tempfile, zipfile'
"""
INSTALLED = f"apt-get install --yes {' '.join(RDMA_PACKAGES)}"


def snapshot_image(*, installed: bool, release: str = DEBIAN_12) -> Image:
    """A booted guest, with or without the RDMA packages. Whatever is not in the cache yet is made now."""
    system = system_image(release)
    booted = _snapshot("booted", Image(system, repository_image(system)), BOOTED)
    return _snapshot("installed", booted, INSTALLED) if installed else booted


def _snapshot(name: str, image: Image, script: str) -> Image:
    def build(folder: Path) -> None:
        one_end, other_end = socket.socketpair(type=socket.SOCK_DGRAM)
        with tempfile.TemporaryDirectory(prefix="linkup-") as scratch, one_end, other_end:
            guest = Guest(Path(scratch) / "guest")
            try:
                guest.machine.start(image, [one_end, other_end])
                guest.connect(image.system)
                guest.run(f"set -e\n{script}\nsync")
                guest.disconnect()
                guest.machine.save(folder)
            finally:
                guest.stop()

    # Saved memory fits only the QEMU and the devices that it was saved from.
    hardware = [
        run_tool(architecture().emulator, "--version"),
        run_tool("sha256sum", architecture().firmware),
        Path(__file__).with_name("machine.py").read_text(),
    ]
    return image._replace(snapshot=cached(name, [*map(str, image), *hardware, script], build))
