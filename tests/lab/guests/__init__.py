"""QEMU guests with a real kernel, systemd, apt and sshd. See docs/lab-guests.md."""
