"""What the report and later subjects may use of the probe."""

from .pairing import DEFAULT_PARTITION, Candidate, Place
from .peers import candidates, is_assumed
from .results import PortProof, Proofs, proofs
from .variables import ProbeSettings

__all__ = [
    "DEFAULT_PARTITION",
    "Candidate",
    "Place",
    "PortProof",
    "ProbeSettings",
    "Proofs",
    "candidates",
    "is_assumed",
    "proofs",
]
