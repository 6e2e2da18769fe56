"""What this package adds to a run. The subjects with disruptive changes call its planner."""

from ..core.subject import Fault, Subject
from . import rules
from .variables import RolloutSettings

SUBJECT = Subject(
    settings=RolloutSettings,
    checks=(rules.check_groups,),
    host_rules=(rules.drained,),
    faults=(
        Fault(
            "rollout-interrupted",
            "The host stopped answering during its turn, which stops the rollout. A burn goes on by itself, and the "
            "next run waits for it.",
        ),
        Fault(
            "rollout-held",
            "The host was not changed, because its canary is not proven yet or a host before it failed. The host "
            "itself is sound, so this is a warning. It names the canary, and how to go on or back.",
            ("firmware-outdated", "port-mode-mismatch"),
        ),
        Fault(
            "canary-absent",
            "The host waits for a canary that --limit leaves out, or that has left the inventory. The host is sound, "
            "but the run has not done its work, and so exits non-zero.",
        ),
        Fault(
            "host-left-drained",
            "Linkup ran the drain command, and the host has not passed its proof since, so it takes no jobs.",
        ),
    ),
)
