"""All that is known of the hosts in a run. Planning and diagnosis are pure functions of this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Generic, Literal, cast

from typing_extensions import TypeVar

from ...module_utils.base.finding import ERROR, Finding
from ...module_utils.base.operations import Change, Operation
from ...module_utils.devices.port_record import Located, locate
from ...module_utils.devices.ports import Port
from ...module_utils.devices.selection import Match, WantedPort, matching, name_of, ports_with_modes, wanted_ports
from ...module_utils.devices.survey import Survey
from .inventory import Inventory
from .settings import Settings

Result = TypeVar("Result", default=Any)
Value = TypeVar("Value")
Goal = Literal["provision", "validate", "reboot", "retire"]


class Status(Enum):
    OK = "ok"
    CHANGED = "changed"
    REFUSED = "refused"
    FAILED = "failed"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class StepResult(Generic[Result]):
    """What came of a step. `value` is of the operation's result type.

    A step that was `refused` left its host as it was: its errors are reported, but later stages still work there.
    One that `crashed` or was `unreachable` has not reported what it changed.
    """

    stage: str
    operation: Operation[Any, Result]
    value: Result
    changes: Sequence[Change] = ()
    findings: Sequence[Finding] = ()
    ending: Literal["answered", "refused", "crashed", "unreachable"] = "answered"

    @property
    def status(self) -> Status:
        if self.ending in ("refused", "unreachable"):
            return Status(self.ending)
        if any(finding.severity == ERROR for finding in self.findings):
            return Status.FAILED
        return Status.CHANGED if self.changes else Status.OK

    @property
    def changed(self) -> bool:
        """Also true of a step that failed after a change."""
        return bool(self.changes)

    @property
    def failed(self) -> bool:
        return self.status == Status.FAILED

    @property
    def completed(self) -> bool:
        return self.status in (Status.OK, Status.CHANGED)


@dataclass(frozen=True)
class Host:
    """A host that was surveyed: `survey` is the latest, `first_survey` how the run found it."""

    name: str
    settings: Settings
    survey: Survey
    first_survey: Survey
    results: list[StepResult] = field(default_factory=list)

    @cached_property
    def recorded(self) -> Located:
        """The ports that an earlier run has proven. One is `missing` only where the evidence shows all ports."""
        located = locate(self.survey.record, self.survey.ports, self.settings.port_requests)
        return located if self.survey.all_ports else located._replace(missing=[])

    @cached_property
    def wanted_ports(self) -> list[WantedPort]:
        """The ports that are there and must carry RDMA."""
        return wanted_ports(self.survey.ports, self.settings.port_requests, self.recorded.present)

    @cached_property
    def ports_with_modes(self) -> list[WantedPort]:
        return ports_with_modes(self.survey.ports, self.settings.port_requests)

    def ports_matching(self, match: Match) -> list[Port]:
        return matching(match, self.survey.ports, self.settings.port_requests)

    def name_of(self, port: Port) -> str | None:
        """The name that rdma_ports gives the port. It also takes a missing port's `as_port()`."""
        return name_of(port, self.settings.port_requests)

    @property
    def failed(self) -> bool:
        """A step failed here, so the host is changed no further."""
        return any(result.failed for result in self.results)

    def results_of(self, operation: Operation[Any, Result]) -> list[StepResult[Result]]:
        return [result for result in self.results if result.operation == operation]


@dataclass(frozen=True)
class Cluster:
    """`lost` holds the hosts that gave no survey or stopped answering. `images` holds the results of those that are
    images being built, which are never surveyed. Hosts that --limit left out are in none of the three.

    `before_loss` holds the results that a lost host had given until then.
    """

    inventory: Inventory
    hosts: dict[str, Host]
    lost: dict[str, list[Finding]] = field(default_factory=dict)
    goal: Goal = "validate"
    check_mode: bool = False
    images: dict[str, list[StepResult]] = field(default_factory=dict)
    before_loss: dict[str, list[StepResult]] = field(default_factory=dict)
    _computed: dict[object, object] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, compute: Callable[["Cluster"], Value]) -> Value:
        """Computes a cluster-wide value once, for all planners and rules."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return cast(Value, self._computed[compute])

    def working(self) -> Iterator[Host]:
        return (host for host in self.hosts.values() if not host.failed)

    @cached_property
    def changed(self) -> bool:
        return any(result.changed for host in self.hosts.values() for result in host.results)
