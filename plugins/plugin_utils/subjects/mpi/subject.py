"""What the subject mpi adds to a run."""

from ...core.subject import Fault, Subject
from . import rules

SUBJECT = Subject(
    name="mpi",
    host_rules=(rules.unusable_registry,),
    faults=(
        Fault(
            "dat-conf-unusable",
            "No entry of DAPL's dat.conf names a port or an interface that the host has up, so Intel MPI 2018 and "
            "older find no DAPL fabric. The packaged file knows mlx5_0 and ib0, but not names such as ibp65s0.",
        ),
    ),
)
