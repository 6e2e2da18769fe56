"""What later subjects may use of the links."""

from .counters import unstable_links
from .fabrics import fabrics_of, masters_of, wrong_fabrics

__all__ = ["fabrics_of", "masters_of", "unstable_links", "wrong_fabrics"]
