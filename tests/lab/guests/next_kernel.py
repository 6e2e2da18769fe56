"""Gives a guest Debian's 6.12 kernel to upgrade to: python -m lab.guests.next_kernel RACK_FOLDER

QEMU starts the guests' first kernel itself, with no boot loader. In its place, the last step of a reboot goes into
the newest kernel with kexec.
"""

import inspect
import re
import shutil
import sys
from pathlib import Path

from .cache import cached
from .downloads import download
from .guest import Guest
from .host import architecture, run_tool
from .rack import Rack
from .system import system_image

# An emulated processor needs minutes to unpack and index all 4,000 modules. These stay, with what they depend on.
KEPT = re.compile(r"/(infiniband|mellanox|virtio|ext4)/|/(virtio_\w+|macvlan|crc32\w*|autofs4|ip6?_udp_tunnel)\.ko")
IN_GUEST = "/var/cache/next-kernel"
BOOT_LOADER = """#!/bin/sh
export LD_LIBRARY_PATH=$(echo /opt/kexec/usr/lib/*-linux-gnu)
[ "$1" = reboot ] && /opt/kexec/sbin/kexec --force /vmlinuz --initrd=/initrd.img --reuse-cmdline
"""


def offer_next_kernel(guest: Guest) -> None:
    """Adds a repository with the kernel, as the package linux-image-6.12-ARCHITECTURE. Does not install it."""
    system = system_image()
    guest.copy(
        cached(
            "next-kernel",
            [system.name, KEPT.pattern, inspect.getsource(_build), inspect.getsource(_trim)],
            lambda into: _build(system, into),
        ),
        IN_GUEST,
    )
    guest.run(
        f"""set -e
chmod -R a+rX {IN_GUEST}
echo 'deb [trusted=yes] file:{IN_GUEST} ./' > /etc/apt/sources.list.d/next-kernel.list
apt-get update
for package in {IN_GUEST}/kexec-tools.deb {IN_GUEST}/lib*.deb; do
    [ ! -e "$package" ] || dpkg-deb --extract "$package" /opt/kexec
done
install -D /dev/stdin /lib/systemd/system-shutdown/next-kernel""",
        stdin=BOOT_LOADER,
    )


def _build(system: Path, folder: Path) -> None:
    work = folder / "work"
    work.mkdir()
    for package in download(system, work, [f"linux-image-6.12-{architecture().debian}", "kexec-tools"]):
        tree = work / package.stem
        run_tool("dpkg-deb", "--raw-extract", package, tree)
        for modules in tree.glob("**/lib/modules/*"):
            _trim(modules)
        run_tool(
            "dpkg-deb",
            "--root-owner-group",
            "-Znone",
            "--build",
            tree,
            folder / f"{package.name.partition('_')[0]}.deb",
        )
    shutil.rmtree(work)
    (folder / "Packages").write_text(run_tool("dpkg-scanpackages", ".", cwd=folder))


def _trim(modules: Path) -> None:
    own = set(modules.iterdir())
    run_tool("depmod", "--basedir", modules.parents[2], modules.name)
    index = [line.replace(":", " ").split() for line in (modules / "modules.dep").read_text().splitlines()]
    kept = {path for line in index if KEPT.search(line[0]) for path in line}
    for path in {*(modules / line[0] for line in index if line[0] not in kept), *(set(modules.iterdir()) - own)}:
        path.unlink()
    # The guests' tiny-initramfs cannot load a compressed module.
    run_tool("xz", "--decompress", *modules.rglob("*.ko.xz"))
    run_tool("find", modules, "-type", "d", "-empty", "-delete")


if __name__ == "__main__":
    offer_next_kernel(Rack(Path(sys.argv[1])).node02)
