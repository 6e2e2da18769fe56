"""Loads staged firmware and port modes with a reset or a reboot, when that harms nobody."""
