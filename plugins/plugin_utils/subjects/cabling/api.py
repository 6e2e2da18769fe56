"""What the report and later subjects may use of the cabling."""

from .far_ends import KnownEnd, far_end_of
from .readings import cable_of, plan_reading, unread_cables

__all__ = ["KnownEnd", "cable_of", "far_end_of", "plan_reading", "unread_cables"]
