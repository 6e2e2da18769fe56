"""How a subject, such as the drivers or the firmware, takes part in a run. See docs/architecture.md."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.base.finding import Finding
from .cluster import Cluster, Goal, Host, StepResult
from .forecast import Fix, Forecast
from .inventory import InvalidVariable, Inventory
from .loader import Loader
from .pending import RolloutHooks
from .plan import Plan
from .settings import Settings
from .stage import Stage


@dataclass(frozen=True)
class Fault:
    """A finding code. `meaning` is its entry in the manual: what it is, its usual causes, and the way out.

    `hides` names the codes that merely follow from this one. They, and all that they hide in turn, are left out of
    the report for the ports that this finding covers. An error hides anything; a warning hides no error.
    """

    code: str
    meaning: str
    hides: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Subject:
    """All that a subject adds to a run. Only `checks`, `loaders` and `recorders` may touch files."""

    # The name of its directory, on both sides.
    name: str

    # Before any host is contacted.
    settings: type[Settings] = Settings
    checks: Sequence[Callable[[Inventory], Iterable[InvalidVariable]]] = ()
    loaders: Sequence[Loader[Any]] = ()

    # The survey topics that a host with these settings needs, and further ones for the hosts of a group.
    topics: Callable[[Settings], Iterable[str]] = lambda settings: ()
    group_topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Read-only work that the first survey does ahead of the subject's stages, to save a converged host a module run.
    # modules/evidence.py gets this request, and returns the subject's facts.
    ahead: Callable[[Settings], Mapping[str, Any] | None] | None = None
    # Whether provision takes a host with these settings for an image being built, and so does not survey it.
    is_image: Callable[[Settings], bool] = lambda settings: False

    # The planners run for these goals, in the roles of the subject's own stages, and in `also_in_roles`.
    stages: Sequence[Stage] = ()
    planners: Sequence[Callable[[Cluster, Plan], None]] = ()
    # These run after the `planners` of all subjects, and so see every other step.
    last_planners: Sequence[Callable[[Cluster, Plan], None]] = ()
    goals: Sequence[Goal] = ("provision", "validate", "reboot")
    also_in_roles: Sequence[str] = ()
    # By an earlier subject's stage: the reasons why that subject must not make its change. See `Plan.objections`.
    guards: Mapping[str, Callable[[Cluster], Iterable[Finding]]] = field(default_factory=dict)
    # Its disruptive changes, which the rollout gives to canaries first.
    rollout: RolloutHooks = field(default_factory=RolloutHooks)
    # The hosts that a run locks first if it changes any host, because all others depend on them.
    locks_first: Callable[[Inventory], Iterable[str]] = lambda inventory: ()

    # For check mode: the hosts that the planned work gives new ports, and the errors that it fixes.
    brings_up: Callable[[Cluster, Plan], Iterable[str]] = lambda cluster, plan: ()
    fixes: Callable[[Forecast], Iterable[Fix]] = lambda forecast: ()

    # The report. A cluster rule names the host with each finding.
    host_rules: Sequence[Callable[[Host], Iterable[Finding]]] = ()
    cluster_rules: Sequence[Callable[[Cluster], Iterable[tuple[str, Finding]]]] = ()
    faults: Sequence[Fault] = ()
    # Adds what this subject knows to a finding of any subject.
    details: Callable[[Host, Finding], Finding] | None = None
    # Whether a result is that of the final proof. A host that failed only there still shows what the plan refused it.
    is_proof: Callable[[StepResult], bool] = lambda result: False
    # Keep on the controller what a provisioning run has learnt. Never called in check mode.
    recorders: Sequence[Callable[[Cluster], None]] = ()

    @property
    def roles(self) -> set[str]:
        return {*(stage.role for stage in self.stages if stage.role), *self.also_in_roles}
