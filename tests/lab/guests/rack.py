"""Two guests that are linked to each other and to nothing else."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import yaml

from .guest import Guest
from .snapshots import snapshot_image
from .system import DEBIAN_12

CHECKOUT = Path(__file__).resolve().parents[3]
# The addresses of eth1, which carries the guests' RDMA traffic.
ADDRESSES = {"node01": "10.9.0.1", "node02": "10.9.0.2"}

Result = TypeVar("Result")


class Rack:
    """All of a rack's state is in its folder, so a rack that one process starts, another can use and stop."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inventory = folder / "inventory.yml"
        self.guests = [Guest(folder / name) for name in ADDRESSES]
        self.node01, self.node02 = self.guests

    def start(self, *, installed: bool = False, release: str = DEBIAN_12, outlive_caller: bool = False) -> None:
        image = snapshot_image(installed=installed, release=release)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        pairs = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in ("eth1", "eth2")]
        for guest, cables in zip(self.guests, zip(*pairs, strict=True), strict=True):
            with cables[0], cables[1]:
                guest.machine.start(image, cables, outlive_caller=outlive_caller)
        self.on_each(lambda guest: guest.connect(image.system))
        self.on_each(_give_identity)
        self.write_inventory()

    def stop(self) -> None:
        for guest in self.guests:
            guest.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def on_each(self, action: Callable[[Guest], Result]) -> list[Result]:
        """Do something on both guests at once."""
        pool = ThreadPoolExecutor()
        try:
            return list(pool.map(action, self.guests))
        finally:
            pool.shutdown(wait=False)

    def add_soft_roce(self) -> None:
        """Give each guest a plain Soft-RoCE device, rxe0, on the link between them."""
        self.on_each(lambda guest: guest.run("rdma link add rxe0 type rxe netdev eth1 && udevadm settle"))

    @contextlib.contextmanager
    def link_cut(self) -> Iterator[None]:
        """Lose all traffic between the guests' RDMA devices. Their ports stay up, so loopback still works."""
        self.node01.machine.drop_frames(True)
        try:
            yield
        finally:
            self.node01.machine.drop_frames(False)

    def write_inventory(
        self,
        variables: Mapping[str, Any] | None = None,
        *,
        hosts: Mapping[str, Mapping[str, Any]] | None = None,
        groups: Mapping[str, Sequence[str]] | None = None,
    ) -> Path:
        """Replace the inventory: `variables` for all hosts, `hosts` for each by name, and the members of `groups`."""
        own = hosts or {}
        everything = {
            "vars": dict(variables or {}),
            "children": {name: {"hosts": dict.fromkeys(members)} for name, members in (groups or {}).items()},
            "hosts": {guest.name: {**own.get(guest.name, {}), **guest.connection_variables()} for guest in self.guests},
        }
        self.inventory.write_text(yaml.safe_dump({"all": everything}, sort_keys=False))
        return self.inventory

    def playbook(
        self, playbook: str | Path, *options: str, capture: bool = True, timeout: float = 1200
    ) -> subprocess.CompletedProcess[str]:
        """Run a playbook against the rack with this checkout's collection. The caller judges the exit status."""
        return subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", self.inventory, playbook, *options],
            env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "collections")},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )


@contextlib.contextmanager
def running_rack(*, installed: bool = False, release: str = DEBIAN_12) -> Iterator[Rack]:
    """A rack with no RDMA device, which is stopped on the way out. `installed` gives it the RDMA packages."""
    rack = Rack(Path(tempfile.mkdtemp(prefix="linkup-")))
    try:
        rack.start(installed=installed, release=release)
        yield rack
    finally:
        rack.stop()


def _give_identity(guest: Guest) -> None:
    """Both guests wake from one snapshot: set them apart, in ways that last through a reboot."""
    number = ADDRESSES[guest.name].rpartition(".")[2]
    guest.run(
        f"""set -e
date --set @{time.time():.0f}
echo {guest.name} > /etc/hostname
echo {guest.name} > /proc/sys/kernel/hostname
link() {{
    printf '[Match]\\nName=%s\\n[Link]\\nMACAddress=%s\\n[Network]\\nAddress=%s/24\\nIPv6AcceptRA=no\\n' "$@" \\
        > /etc/systemd/network/10-$1.network
}}
link eth1 52:54:00:00:01:0{number} {ADDRESSES[guest.name]}
link eth2 52:54:00:00:02:0{number} 10.9.1.{number}
networkctl reload
/lib/systemd/systemd-networkd-wait-online --ipv4 --interface eth1 --interface eth2
"""
    )
