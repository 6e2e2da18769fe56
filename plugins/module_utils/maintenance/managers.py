"""TRANSITION: import from subnet_managers.py."""

from .subnet_managers import holds_master, last_manager  # noqa: F401
