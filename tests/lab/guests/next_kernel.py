"""Gives a guest Debian's 6.12 kernel to upgrade to: python -m lab.guests.next_kernel RACK_FOLDER GUEST

QEMU starts the guests' first kernel itself, with no boot loader. In place of one, the last step of a reboot goes into
the newest kernel with kexec.
"""

import re
import sys
from pathlib import Path

from .extras import offer_packages
from .guest import Guest
from .host import architecture, run_tool

# An emulated processor needs minutes to unpack and index all 4,000 modules. These stay, with what they depend on.
KEPT = re.compile(r"/(infiniband|mellanox|virtio|ext4)/|/(virtio_\w+|macvlan|crc32\w*|autofs4|ip6?_udp_tunnel)\.ko")
BOOT_LOADER = """#!/bin/sh
export LD_LIBRARY_PATH=$(echo /opt/kexec/usr/lib/*-linux-gnu)
[ "$1" = reboot ] && /opt/kexec/sbin/kexec --force /vmlinuz --initrd=/initrd.img --reuse-cmdline
"""


def offer_next_kernel(guest: Guest) -> None:
    """Let apt find the package linux-image-6.12-ARCHITECTURE, which this does not install."""
    folder = offer_packages(guest, [f"linux-image-6.12-{architecture().debian}", "kexec-tools"], _trim)
    # Installed, kexec-tools would add its own way of rebooting.
    guest.run(
        f"""set -e
for package in {folder}/kexec-tools.deb {folder}/lib*.deb; do
    [ ! -e "$package" ] || dpkg-deb --extract "$package" /opt/kexec
done
install -D /dev/stdin /lib/systemd/system-shutdown/next-kernel""",
        stdin=BOOT_LOADER,
    )


def _trim(files: Path) -> None:
    for modules in list(files.glob("**/lib/modules/*")):
        packaged = set(modules.iterdir())
        run_tool("depmod", "--basedir", modules.parents[2], modules.name)
        index = [line.replace(":", " ").split() for line in (modules / "modules.dep").read_text().splitlines()]
        kept = {path for line in index if KEPT.search(line[0]) for path in line}
        unwanted = {modules / line[0] for line in index if line[0] not in kept}
        for path in unwanted | (set(modules.iterdir()) - packaged):
            path.unlink()
        # The guests' tiny-initramfs cannot load a compressed module.
        run_tool("find", modules, "-name", "*.ko.xz", "-exec", "xz", "--decompress", "{}", "+")
        run_tool("find", modules, "-type", "d", "-empty", "-delete")


if __name__ == "__main__":
    offer_next_kernel(Guest(Path(sys.argv[1]) / sys.argv[2]))
