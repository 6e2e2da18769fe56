"""Plans and judges the kernel that boots next, and the reboot into it."""
