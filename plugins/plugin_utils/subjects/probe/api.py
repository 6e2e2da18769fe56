"""What the report and later subjects may use of the probe."""

from .results import PortProof, Proofs, proofs

__all__ = ["PortProof", "Proofs", "proofs"]
