"""Makes a guest boot as EL 8 does on UEFI: grub.cfg in EFI/rocky, and a file in /boot/loader/entries for each kernel.

The GRUB of Debian 12 and 13 has no blscfg command, so a GRUB function of that name lists the entries. GRUB itself
still runs the header and the fallback section, reads grubenv, and chooses among them.
"""

from .guest import Guest

VENDOR_FOLDER = "/boot/efi/EFI/rocky"
# Upstream's GRUB takes an id that starts with a digit for a number.
MACHINE_ID = "ca11ab1e"

# After the header that update-grub wrote. The first part has the shape of EL's 08_fallback_counting.
_SCRIPT = """
if [ -n "${boot_counter}" -a "${boot_success}" = "0" ]; then
  if [ "${boot_counter}" = "0" ]; then
    set default=1
  fi
fi
blscfg
"""
# The guests' loader reads /boot/grub/grub.cfg. Linkup does not read the file with the function.
_HANDOVER = """source $prefix/blscfg.stub
insmod fat
search --file --set=esp /EFI/rocky/grub.cfg
set prefix=($esp)/EFI/rocky
configfile $prefix/grub.cfg
"""


def boot_from_loader_entries(guest: Guest) -> None:
    """The entry of each installed kernel is named MACHINE_ID-RELEASE."""
    guest.run(
        f"""set -e
mkdir /boot/efi
echo '/dev/vdc /boot/efi vfat defaults 0 0' >> /etc/fstab
mount /boot/efi
mkdir -p {VENDOR_FOLDER}
cp -r /boot/grub/*-efi {VENDOR_FOLDER}
grub-editenv {VENDOR_FOLDER}/grubenv create
{{ sed '/END.*00_header/q' /boot/grub/grub.cfg; cat; }} > {VENDOR_FOLDER}/grub.cfg""",
        stdin=_SCRIPT,
    )
    options = guest.run('. /etc/default/grub; printf %s "root=/dev/vda $GRUB_CMDLINE_LINUX"').stdout
    menu = ""
    # Newest first, as Red Hat's blscfg lists them.
    for release in guest.run("ls -vr /lib/modules").stdout.split():
        name, title = f"{MACHINE_ID}-{release}", f"Linux ({release})"
        linux, initrd = f"linux /boot/vmlinuz-{release}", f"initrd /boot/initrd.img-{release}"
        entry = f"title {title}\nversion {release}\n{linux}\n{initrd}\noptions {options}\n"
        guest.write(f"/boot/loader/entries/{name}.conf", entry)
        menu += f"menuentry '{title}' --id {name} {{\n{linux} {options}\n{initrd}\n}}\n"
    guest.write("/boot/grub/blscfg.stub", f"function blscfg {{\n{menu}}}\n")
    guest.write("/boot/grub/grub.cfg", _HANDOVER)
