"""What the report may use of the fabric test."""

from .analysis import Analysis
from .history import analyses

__all__ = ["Analysis", "analyses"]
