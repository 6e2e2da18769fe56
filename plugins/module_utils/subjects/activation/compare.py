"""TRANSITION: import from maintenance/staged.py."""

from ...maintenance.staged import pending_on  # noqa: F401
