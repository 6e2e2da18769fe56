"""Plans the note in a stage of its own, and the level in the rollout."""

from collections.abc import Iterator

from ....module_utils.subjects.toy.api import WRITE_VALUE, WriteArgs
from ....module_utils.subjects.toy.compare import compare
from ....module_utils.subjects.toy.facts import LEVEL, NOTE, TOY_FACTS
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import CanaryKey, CanaryResult, Health, PendingChange
from ...core.plan import Plan, Step
from .variables import ToySettings

STAGE = "toy"


def step_for(host: Host, path: str, value: str | None) -> Step | None:
    if value is None or not (change := compare(path, TOY_FACTS.of(host.survey).files.get(path), value)):
        return None
    return Step(WRITE_VALUE, WriteArgs(path, value), [change.as_change()])


def plan_notes(cluster: Cluster, plan: Plan) -> None:
    for host in cluster.working():
        if step := step_for(host, NOTE, ToySettings.of(host.settings).toy_note):
            plan.add(STAGE, host.name, step)


def fixes(forecast: Forecast) -> Iterator[Fix]:
    yield from (Fix(name, {"toy-note-wrong"}) for name in forecast.plan.steps.get(STAGE, ()))


def pending_levels(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    for host in cluster.working() if cluster.goal == "provision" else ():
        if step := step_for(host, LEVEL, ToySettings.of(host.settings).toy_level):
            keys = {_key(step.args.value): "set rdma_toy_level back"}
            yield PendingChange(host.name, keys=keys, steps=[step], interrupts=True)


def running_levels(host: Host) -> Iterator[CanaryResult]:
    if level := TOY_FACTS.of(host.survey).files.get(LEVEL, "").strip():
        failure = "the level is bad" if level == "bad" else ""
        yield CanaryResult(_key(level), Health.FAILED if failure else Health.RUNNING, failure)


def _key(level: str) -> CanaryKey:
    return CanaryKey("any", f"toy-{level}", f"toy level {level}")
