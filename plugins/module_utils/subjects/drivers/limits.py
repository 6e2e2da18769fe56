"""TRANSITION: import from devices/memlock.py."""

from ...devices.memlock import ROWS, UNLIMITED, read_memlock  # noqa: F401
