#!/bin/sh
# Runs inside the new root.
set -eu
echo guest > /etc/hostname
echo '127.0.0.1 localhost guest node01 node02' > /etc/hosts
: > /etc/resolv.conf
systemd-machine-id-setup
cp /tmp/sitecustomize.py /etc/python3.*/

mkdir /mnt/repository
cat > /etc/fstab <<END
/dev/vda / ext4 noatime 0 0
/dev/vdb /mnt/repository ext4 ro,nofail 0 0
END

# QEMU forwards ssh to this address. There is no route to anywhere else.
cat > /etc/systemd/network/10-management.network <<END
[Match]
Name=eth0

[Network]
Address=10.0.2.15/24
LinkLocalAddressing=no
IPv6AcceptRA=no
END

cat > /etc/ssh/sshd_config.d/lab.conf <<END
HostKey /etc/ssh/ssh_host_ed25519_key
PasswordAuthentication no
END
# The lab's first tries at a booting guest time out, for which Debian 13's sshd would turn it away.
if ! grep -q bookworm /etc/os-release; then
    echo 'PerSourcePenalties no' >> /etc/ssh/sshd_config.d/lab.conf
fi
# The message of the day costs several processes at every login.
sed -i '/pam_motd\|pam_mail/d' /etc/pam.d/sshd

useradd --create-home --shell /bin/bash tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/tester
for user in root tester; do
    home=$(getent passwd $user | cut -d: -f6)
    install -d -o $user -m 700 "$home/.ssh"
    install -o $user -m 600 /tmp/key.pub "$home/.ssh/authorized_keys"
done

# Each of these would start Perl once more for every installation.
rm /etc/apt/apt.conf.d/70debconf
echo 'Dpkg::Use-Pty "false"; Acquire::Languages "none";' > /etc/apt/apt.conf.d/90lab

# Generators run at each daemon-reload, and none but fstab's has anything to do here.
mkdir /etc/systemd/system-generators
for generator in $(ls /lib/systemd/system-generators | grep -v fstab); do
    ln -s /dev/null "/etc/systemd/system-generators/$generator"
done

systemctl enable systemd-networkd.service
systemctl mask systemd-networkd-wait-online.service apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
    e2scrub_all.timer e2scrub_reap.service fstrim.timer systemd-tmpfiles-clean.timer getty.target \
    serial-getty@.service systemd-pstore.service ldconfig.service systemd-journal-catalog-update.service
