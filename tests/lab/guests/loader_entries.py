"""Makes a guest boot as EL 8 does on UEFI: grub.cfg in EFI/rocky, and a file in /boot/loader/entries for each kernel.

Red Hat's GRUB is not in Debian, and Debian 12's and 13's have no blscfg. Debian 14's GRUB 2.14 has.
"""

import shutil
from pathlib import Path

from .cache import cached
from .guest import Guest
from .host import LabError, architecture, run_tool
from .system import DEBIAN_12, own_mirrors

DEBIAN_14 = "forky"
VENDOR_FOLDER = "/boot/efi/EFI/rocky"
# Upstream's GRUB takes an id that starts with a digit for a number.
MACHINE_ID = "ca11ab1e"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# After the header that update-grub wrote. The first part has the shape of EL's 08_fallback_counting.
_SCRIPT = """
if [ -n "${boot_counter}" -a "${boot_success}" = "0" ]; then
  if [ "${boot_counter}" = "0" ]; then
    set default=1
  fi
fi
search --file --set=root /boot/grub/core.efi
insmod blsuki
blscfg --path /boot/loader/entries/
"""
# Debian's loader reads EFI/debian/grub.cfg.
_STUB = """set prefix=($root)/EFI/rocky
configfile $prefix/grub.cfg
"""


def boot_from_loader_entries(guest: Guest) -> None:
    """The entry of each installed kernel is named MACHINE_ID-RELEASE."""
    guest.copy(cached("grub", [architecture().debian, Path(__file__).read_text()], _fetch_grub), "/root/grub")
    guest.run("mkdir /boot/efi && echo '/dev/vdc /boot/efi vfat defaults 0 0' >> /etc/fstab && mount /boot/efi")
    guest.write("/boot/efi/EFI/debian/grub.cfg", _STUB)
    guest.run(
        f"""set -e
mkdir -p {VENDOR_FOLDER} /boot/loader/entries
cp -r /root/grub/*-efi {VENDOR_FOLDER}
cp /root/grub/loader.efi /boot/efi/EFI/BOOT/{architecture().efi_loader}
grub-editenv {VENDOR_FOLDER}/grubenv create
{{ sed '/END.*00_header/q' /boot/grub/grub.cfg; cat; }} > {VENDOR_FOLDER}/grub.cfg
rm /boot/grub/grub.cfg
. /etc/default/grub
for release in $(ls /lib/modules); do
    printf '%s\\n' "title Linux ($release)" "version $release" "linux /boot/vmlinuz-$release" \\
        "initrd /boot/initrd.img-$release" "options root=/dev/vda $GRUB_CMDLINE_LINUX" \\
        > /boot/loader/entries/{MACHINE_ID}-$release.conf
done""",
        stdin=_SCRIPT,
    )


def _fetch_grub(folder: Path) -> None:
    """Only files are taken, and none of them runs on this machine."""
    root = folder / "root"
    (root / "lists" / "partial").mkdir(parents=True)
    mirror = next((line.split()[1] for line in own_mirrors() if f" {DEBIAN_12} " in line), None)
    if mirror is None:
        raise LabError("This test takes GRUB from this machine's Debian mirror, so it needs Debian 12.")
    (root / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirror} {DEBIAN_14} main\n")
    settings = {"State": root, "Cache": root, "Etc::sourcelist": root / "sources.list", "Etc::sourceparts": "-"}
    apt = ["apt-get", *(f"-oDir::{name}={value}" for name, value in settings.items())]
    run_tool(*apt, "update")
    packages = (f"grub-efi-{architecture().debian}-{part}/{DEBIAN_14}" for part in ("bin", "unsigned"))
    run_tool(*apt, "download", *packages, cwd=root)
    for package in root.glob("*.deb"):
        run_tool("dpkg-deb", "--extract", package, root)
    (modules,) = root.glob("usr/lib/grub/*-efi")
    (loader,) = (path for path in modules.glob("monolithic/grub*.efi") if "net" not in path.name)
    shutil.copy(loader, folder / "loader.efi")
    shutil.copytree(modules, folder / modules.name, ignore=shutil.ignore_patterns("monolithic"))
    shutil.rmtree(root)
