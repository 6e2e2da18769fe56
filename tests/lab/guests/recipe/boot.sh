#!/bin/sh
# Runs inside the new root, and sets up GRUB without touching a disk. Usage: boot.sh CONSOLE
set -eu
kernel=$(ls /lib/modules)

# tiny-initramfs cannot load a compressed module, and Debian 13's are.
for name in $(sed -n 's/^INCLUDE_MODULES=//p' /etc/tiny-initramfs/tiny-initramfs.conf | tr , ' '); do
    for module in $(modprobe --set-version "$kernel" --show-depends "$name" | grep -o '/.*\.ko\.xz'); do
        [ ! -e "$module" ] || { xz --decompress "$module"; depmod_is_due=yes; }
    done
done
if [ "${depmod_is_due:-}" ]; then
    depmod "$kernel"
    update-tirfs -k "$kernel"
fi

# norandmaps lets QEMU reuse its translation of a library from one process to the next.
options="rw quiet net.ifnames=0 mitigations=off cryptomgr.notests norandmaps init_on_alloc=0 audit=0 apparmor=0"
options="$options nowatchdog no_timer_check tsc=reliable console=$1"
cat > /etc/default/grub <<END
GRUB_DEFAULT=saved
GRUB_TIMEOUT=0
GRUB_TERMINAL=console
GRUB_DISABLE_LINUX_UUID=true
GRUB_CMDLINE_LINUX="$options"
END

modules=$(echo /usr/lib/grub/*-efi)
mkdir -p "/boot/grub/${modules##*/}"
cp "$modules"/*.mod "$modules"/*.lst "/boot/grub/${modules##*/}"
grub-editenv /boot/grub/grubenv create
printf '%s\n' 'search.file /boot/grub/core.efi root' 'set prefix=($root)/boot/grub' > /tmp/early.cfg
grub-mkimage --format "${modules##*/}" --config /tmp/early.cfg --prefix /boot/grub --output /boot/grub/core.efi \
    ext2 search_fs_file

# For the first boot only: update-grub has to see the disk, so it runs in the guest.
cat > /boot/grub/grub.cfg <<END
linux /boot/vmlinuz-$kernel root=/dev/vda $options
initrd /boot/initrd.img-$kernel
boot
END
