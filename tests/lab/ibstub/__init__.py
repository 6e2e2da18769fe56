"""A kernel module with two InfiniBand adapters, cabled back to back, for the guests' first kernel.

Only the adapters are made up: ib_core, ib_umad, ib_ipoib, udev and opensm above them are the real ones. They carry
management packets, so ports become ACTIVE, get keys and join groups. They carry no IP packets.
"""

import re
import shutil
import tempfile
from pathlib import Path

from ..guests.cache import cached
from ..guests.downloads import make_repository
from ..guests.guest import Guest
from ..guests.host import run_tool
from ..guests.system import system_image

SOURCES = [*sorted(Path(__file__).parent.glob("*.[ch]")), Path(__file__).with_name("Kbuild")]
PORT_GUIDS = ("0x0002c90300000011", "0x0002c90300000021")


def install(guest: Guest) -> None:
    """Put the module where `load` finds it."""
    system = system_image()
    recipe = [system.name, *(source.read_text() for source in SOURCES)]
    guest.copy(cached("ibstub", recipe, lambda folder: _compile(system, folder)) / "ibstub.ko", "/root/ibstub.ko")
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


def _compile(system: Path, folder: Path) -> None:
    release = re.findall(r"(?m)^Package: linux-image-([0-9]\S+)$", (system / "apt" / "status").read_text())[0]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        work = Path(scratch)
        make_repository(system, work, [f"linux-headers-{release}"])
        for package in (*work.glob("linux-headers-*.deb"), *work.glob("linux-kbuild-*.deb")):
            run_tool("dpkg-deb", "--extract", package, work)
        headers = work / "usr" / "src" / f"linux-headers-{release}"
        makefile = headers / "Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src", str(headers.parent)))
        (work / "module").mkdir()
        for source in SOURCES:
            shutil.copy(source, work / "module")
        run_tool("make", "-C", headers, f"M={work / 'module'}", "CC=gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
        run_tool("strip", "--strip-debug", "-o", folder / "ibstub.ko", work / "module" / "ibstub.ko")
