"""What later subjects may use of the links."""

from .fabrics import fabrics_of, masters_of, wrong_fabrics

__all__ = ["fabrics_of", "masters_of", "wrong_fabrics"]
