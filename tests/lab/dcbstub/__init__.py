"""A kernel module with two Ethernet interfaces that have mlx5's DCB operations, for the guests' first kernel.

Soft-RoCE gives each its RDMA device, rxe0 and rxe1. They carry no packets.
"""

from pathlib import Path

from ..guests.cache import cached
from ..guests.guest import Guest
from ..guests.kernel_modules import compile_module
from ..guests.system import system_image

SOURCES = [Path(__file__).with_name(name) for name in ("dcbstub.c", "Kbuild")]
PARAMETERS = "/sys/module/dcbstub/parameters"


def built() -> Path:
    system = system_image()
    recipe = [system.name, *(source.read_text() for source in SOURCES)]
    return cached("dcbstub", recipe, lambda into: compile_module(system, SOURCES, into / "dcbstub.ko")) / "dcbstub.ko"


def install(guest: Guest) -> None:
    """Put the module where `load` finds it."""
    guest.copy(built(), "/root/dcbstub.ko")


def load(guest: Guest) -> None:
    """Load it afresh, as a driver reload or a boot does: the interfaces and devices are new, with factory settings."""
    guest.run(
        """set -e
if [ -d /sys/module/dcbstub ]; then rdma link delete rxe0; rdma link delete rxe1; rmmod dcbstub; fi
insmod /root/dcbstub.ko
for number in 0 1; do rdma link add rxe$number type rxe netdev rail$number; done
udevadm settle"""
    )
