"""The subject retire."""

from ...core.stage import Stage
from ...core.subject import Fault, Subject
from .plan import STAGE, plan_retirement

SUBJECT = Subject(
    name="retire",
    goals=("retire",),
    stages=(
        Stage(
            name=STAGE,
            title="Retire the hosts, the master SM last",
            goals=("retire",),
            tasks="batches",
            plans_again=False,
        ),
    ),
    planners=(plan_retirement,),
    faults=(
        Fault(
            "retire-last-manager",
            "The host runs the master subnet manager, and no standby would take over. Without one no port can join "
            "the fabric, and a switch's own SM would not have the partitions. The host is left as it was.",
        ),
        Fault(
            "retire-kept",
            "The host is retired, and a record stays in /var/lib/linkup because it may still be needed: one that "
            "holds a rollout, a card's journal and flash backup, or the site's own files that Linkup had replaced.",
        ),
    ),
)
