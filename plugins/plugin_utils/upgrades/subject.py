"""What this package adds to a run."""

from ..subject import Fault, Subject
from .next_kernel import next_boot, plan_mends

SUBJECT = Subject(
    planners=(plan_mends,),
    host_rules=(next_boot,),
    faults=(
        Fault(
            "initramfs-missing",
            "The kernel that boots next has no initramfs, so the host may not find its root disk. An upgrade that ran "
            "out of space in /boot leaves this behind.",
        ),
    ),
)
