#!/bin/sh
# Build the guests' system disk and EFI disk in the current folder, as root.
# Usage: system.sh RELEASE ARCHITECTURE CONSOLE EFI_LOADER [MIRROR...]
set -eu
recipe=$(dirname "$0")
release=$1 architecture=$2 console=$3 efi_loader=$4
shift 4
trap 'rm -rf --one-file-system root; chown -R --reference=. .' EXIT
trap 'exit 130' INT TERM

# The last line is what any server has and the RDMA packages depend on: unpacking it under emulation is slow.
packages="linux-image-$architecture tiny-initramfs systemd systemd-sysv udev dbus openssh-server sudo python3
    python3-apt kmod iproute2 iputils-ping procps pciutils xz-utils grub2-common grub-efi-$architecture-bin
    perl libnl-3-200 libnl-route-3-200 libsqlite3-0"

mmdebstrap --mode=root --variant=apt --architectures="$architecture" \
    --include="$(echo $packages)" --dpkgopt="$recipe/dpkg.cfg" --skip=cleanup/apt/lists \
    --setup-hook='mkdir -p "$1/etc/tiny-initramfs"' \
    --setup-hook="upload '$recipe/tiny-initramfs.conf' /etc/tiny-initramfs/tiny-initramfs.conf" \
    --customize-hook="upload '$recipe/customize.sh' /tmp/customize.sh" \
    --customize-hook="upload '$recipe/boot.sh' /tmp/boot.sh" \
    --customize-hook="upload '$recipe/sitecustomize.py' /tmp/sitecustomize.py" \
    --customize-hook="upload key.pub /tmp/key.pub" \
    --customize-hook='chroot "$1" sh /tmp/customize.sh' \
    --customize-hook="chroot \"\$1\" sh /tmp/boot.sh $console" \
    "$release" root "$@"

# The repository disk is resolved against these later; the guests themselves know no mirror.
mkdir -p apt/lists apt/sources
cp root/var/lib/dpkg/status apt/status
find root/var/lib/apt/lists -maxdepth 1 -type f ! -name lock -exec mv -t apt/lists {} +
find root/etc/apt -type f \( -name '*.list' -o -name '*.sources' \) -exec mv -t apt/sources {} +
echo 'deb [trusted=yes] file:/mnt/repository ./' > root/etc/apt/sources.list

cp root/etc/ssh/ssh_host_ed25519_key.pub host_key.pub
mformat -C -T 65536 -i efi.raw ::
mmd -i efi.raw ::EFI ::EFI/BOOT
mcopy -i efi.raw root/boot/grub/core.efi "::EFI/BOOT/$efi_loader"
mkfs.ext4 -q -O ^metadata_csum -E lazy_itable_init=0 -d root disk.raw 3G
