"""The shape in which drivers, firmware, the fabric and the probe each take part in a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..module_utils.finding import Finding
from .inventory.model import Inventory, Mistake, Settings
from .plan import Plan
from .rack import Host, Rack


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

    checks: Sequence[Callable[[Inventory], Iterable[Mistake]]] = ()
    # The survey topics that a host with these settings needs.
    topics: Callable[[Settings], Iterable[str]] = lambda settings: ()
    # Further topics for the hosts of a group.
    group_topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Called for every goal: look at rack.goal.
    planners: Sequence[Callable[[Rack, Plan], None]] = ()
    host_rules: Sequence[Callable[[Host], Iterable[Finding]]] = ()
    # These name the host with each finding.
    rack_rules: Sequence[Callable[[Rack], Iterable[tuple[str, Finding]]]] = ()
    faults: Sequence[Fault] = ()
    # Keep on the controller what a provisioning run has learnt. Never called in check mode.
    recorders: Sequence[Callable[[Rack], None]] = ()
