"""Applies again, with no controller, the settings that a boot or a driver reload loses."""
