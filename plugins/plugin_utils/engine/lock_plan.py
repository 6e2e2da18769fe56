"""Says which hosts a run locks before it changes any, and stops a run that another is in the way of."""

from typing import NamedTuple

from ...module_utils.base.finding import Finding
from ...module_utils.base.operations import Nothing, Operation
from ...module_utils.maintenance.run_lock import LOCKED, OVERTAKEN
from ..core.cluster import Cluster, StepResult
from ..core.plan import Plan, Step
from ..core.text import name_some
from ..registry import SUBJECTS

# Of two runs that start together, only the one that gets the first host asks for the rest. Else both could lose.
FIRST = "lock-first"
REST = "lock"
UNLOCK = "unlock"
# Each costs a process on the controller for as long as the run lasts.
MOST_KEPT = 32

_ROLLOUTS = [stage.name for subject in SUBJECTS for stage in subject.stages if stage.tasks == "rollout"]


class TakeLockArgs(NamedTuple):
    """`first` is the host that is locked before all others. With `keep`, a process renews the lock between tasks."""

    first: str
    keep: bool


TAKE_LOCK = Operation("lock", TakeLockArgs, Nothing)


def needs_lock(step: Step) -> bool:
    return not step.operation.read_only


def plan_locks(cluster: Cluster, plan: Plan) -> None:
    """A host that only a later plan gives work is locked by its first step."""
    changing = _changing(plan)
    if cluster.check_mode or not changing:
        return
    working = {host.name for host in cluster.working()}
    first = (name for subject in SUBJECTS for name in subject.locks_first(cluster.inventory))
    names = [name for name in dict.fromkeys([*first, *changing]) if name in working]
    for position, name in enumerate(names):
        plan.add(REST if position else FIRST, name, Step(TAKE_LOCK, TakeLockArgs(names[0], position < MOST_KEPT)))
    # One play does both stages.
    plan.batches[REST] = [names[:1], names[1:]]


def is_refusal(result: StepResult) -> bool:
    return result.stage in (FIRST, REST) and any(each.code in (LOCKED, OVERTAKEN) for each in result.findings)


def yield_to_other_run(cluster: Cluster, plan: Plan) -> Plan:
    """The whole plan goes: without one host, the rest would choose another canary, or update only some of the SMs."""
    refusals = {name: each for name, host in cluster.hosts.items() for each in host.results if is_refusal(each)}
    if not refusals:
        return plan
    cause: Finding = next(iter(refusals.values())).findings[0]
    stopped = Plan(findings=plan.findings)
    for name in _changing(plan):
        stopped.refuse(name, cause._replace(seen=f"no host was changed; on {name_some(list(refusals))}, {cause.seen}"))
    return stopped


def _changing(plan: Plan) -> list[str]:
    """In the same order for any run, with the hosts that wait for a later batch."""
    names = {name for hosts in plan.steps.values() for name, steps in hosts.items() if any(map(needs_lock, steps))}
    return sorted(names.union(*(batch for stage in _ROLLOUTS for batch in plan.batches.get(stage, ()))))
