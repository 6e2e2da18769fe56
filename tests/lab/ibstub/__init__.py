"""A kernel module with two InfiniBand adapters, cabled back to back, for the guests' first kernel.

Only the adapters are made up: ib_core, ib_umad, ib_ipoib, udev and opensm above them are the real ones. They carry
management packets, so ports become ACTIVE, get keys and join groups. They carry no IP packets.
"""

from pathlib import Path

from ..guests.cache import cached
from ..guests.guest import Guest
from ..guests.kernel_modules import compile_module
from ..guests.system import system_image

SOURCES = [*sorted(Path(__file__).parent.glob("*.[ch]")), Path(__file__).with_name("Kbuild")]
PORT_GUIDS = ("0x0002c90300000011", "0x0002c90300000021")


def install(guest: Guest) -> None:
    """Put the module where `load` finds it."""
    system = system_image()
    recipe = [system.name, *(source.read_text() for source in SOURCES)]
    built = cached("ibstub", recipe, lambda folder: compile_module(system, SOURCES, folder / "ibstub.ko"))
    guest.copy(built / "ibstub.ko", "/root/ibstub.ko")
    # rdma-core's rules would load the iSCSI and NFS modules and start daemons, which takes an emulated processor long.
    guest.run("cd /lib/udev/rules.d; for rule in *-rdma-* *-iwpmd.*; do ln -sf /dev/null /etc/udev/rules.d/$rule; done")


def load(guest: Guest, *, swap_names: bool = False) -> None:
    """Load it afresh. To udev and the network manager that is what a boot is: the interfaces are new."""
    guest.run(
        f"""set -e
systemctl stop 'opensm@*'
reversed=0
if [ -d /sys/module/ibstub ]; then
    read -r was < /sys/module/ibstub/parameters/reversed
    [ $was = {"Y" if swap_names else "N"} ] || reversed=1
    rmmod ibstub
fi
modprobe -a ib_umad ib_ipoib
insmod /root/ibstub.ko reversed=$reversed
udevadm settle
systemctl start opensm@{PORT_GUIDS[1]}"""
    )
