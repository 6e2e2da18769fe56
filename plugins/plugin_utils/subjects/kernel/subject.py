"""What this package adds to a run."""

from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import plan, reboot
from .canary import kernel_changes, kernel_results
from .rules import next_boot

SUBJECT = Subject(
    name="kernel",
    stages=(
        Stage(
            name=plan.STAGE,
            title="Fix the modules of the running and the next kernel",
            tag="kernel",
            role="kernel",
            fails_on="own-rules",
        ),
        Stage(
            name=reboot.STAGE,
            title="Reboot in batches, canaries first",
            goals=("reboot",),
            tag="reboot",
            role="reboot",
            tasks="rollout",
            about="Reboots each host into its next kernel, if that is a new one and would not lose its cards.",
            fails_on="own-rules",
        ),
    ),
    planners=(plan.plan_repairs,),
    rollout=RolloutHooks(pending=reboot.pending_reboots, results=kernel_results, loaded_by_reboot=kernel_changes),
    fixes=reboot.fixed_by_reboot,
    host_rules=(next_boot,),
    cluster_rules=(reboot.left_behind,),
    faults=(
        Fault(
            "initramfs-missing",
            "The kernel that boots next has no initramfs, so the host may not find its root disk. An upgrade that ran "
            "out of space in /boot leaves this behind.",
        ),
    ),
)
