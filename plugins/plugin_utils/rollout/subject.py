"""What the rollout adds to a run."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..core.cluster import Cluster
from ..core.plan import Plan
from ..core.subject import Fault, Subject
from . import rules
from .planner import STAGES, plan_rollout
from .variables import RolloutSettings

_SUBJECT = Subject(
    name="rollout",
    goals=tuple(STAGES),
    also_in_roles=tuple(STAGES.values()),
    settings=RolloutSettings,
    checks=(rules.check_groups,),
    host_rules=(rules.drained,),
    faults=(
        Fault(
            "rollout-interrupted",
            "The host stopped answering during its batch, which stops the rollout. A burn goes on by itself, and the "
            "next run waits for it.",
        ),
        Fault(
            "rollout-held",
            "The host was not changed, because its canary is not proven yet or a host before it failed. The host "
            "itself is healthy, so this is a warning. It names the canary, and how to go on or back.",
            ("firmware-outdated", "port-mode-mismatch", "card-setting-mismatch"),
        ),
        Fault(
            "canary-absent",
            "The host waits for a canary that --limit leaves out, or that has left the inventory. The host is healthy, "
            "but the run has not done its work, and so exits non-zero.",
        ),
        Fault(
            "host-left-drained",
            "Linkup ran the drain command, and the host has not passed its proof since, so it takes no jobs.",
        ),
    ),
)


def rollout_subject(subjects: Callable[[], Iterable[Subject]]) -> Subject:
    """Takes the registry as a function, since it also rolls out the changes of the subjects that come after it."""

    def plan_all(cluster: Cluster, plan: Plan) -> None:
        plan_rollout(cluster, plan, [subject.rollout for subject in subjects()])

    return replace(_SUBJECT, planners=(plan_all,))
