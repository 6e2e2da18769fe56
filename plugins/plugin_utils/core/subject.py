"""The shape in which drivers, firmware, the fabric and the probe each take part in a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils.base.finding import Finding
from .cluster import Cluster, Host
from .inventory import InvalidVariable, Inventory
from .plan import Plan
from .settings import Settings


@dataclass(frozen=True)
class Fault:
    """A finding code. `meaning` is its entry in the manual: what it is, its usual causes, and the way out.

    `hides` names the codes that merely follow from this one. They, and all that they hide in turn, are left out of
    the report for the ports that this finding covers. An error hides anything; a warning hides no error.
    """

    code: str
    meaning: str
    hides: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subject:
    """All are pure but `recorders`, and `checks`, which run before any host is contacted and may read files."""

    settings: type[Settings] = Settings
    checks: Sequence[Callable[[Inventory], Iterable[InvalidVariable]]] = ()
    # The survey topics that a host with these settings needs.
    topics: Callable[[Settings], Iterable[str]] = lambda settings: ()
    # Further topics for the hosts of a group.
    group_topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Called for every goal: look at cluster.goal.
    planners: Sequence[Callable[[Cluster, Plan], None]] = ()
    host_rules: Sequence[Callable[[Host], Iterable[Finding]]] = ()
    # These name the host with each finding.
    cluster_rules: Sequence[Callable[[Cluster], Iterable[tuple[str, Finding]]]] = ()
    faults: Sequence[Fault] = ()
    # Keep on the controller what a provisioning run has learnt. Never called in check mode.
    recorders: Sequence[Callable[[Cluster], None]] = ()
