"""Checks and repairs the kernel that boots next, and plans the reboot into it."""
