"""What this package adds to a run."""

from ...core.subject import Fault, Subject
from .next_kernel import next_boot, plan_mends
from .reboot import left_behind, plan_reboot

SUBJECT = Subject(
    planners=(plan_mends, plan_reboot),
    host_rules=(next_boot,),
    cluster_rules=(left_behind,),
    faults=(
        Fault(
            "initramfs-missing",
            "The kernel that boots next has no initramfs, so the host may not find its root disk. An upgrade that ran "
            "out of space in /boot leaves this behind.",
        ),
    ),
)
