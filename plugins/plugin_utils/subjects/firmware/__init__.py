"""Plans and judges firmware, port modes and their activation."""
