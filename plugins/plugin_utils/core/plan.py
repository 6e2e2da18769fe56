"""What is still to do on each host, stage by stage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ...module_utils.base.finding import Finding
from ...module_utils.base.operations import Args, Change, Nothing, Operation
from .cluster import Cluster


@dataclass(frozen=True)
class Step:
    """One run of one of Linkup's modules, or of the action plugin of that name if there is one. It is only data.

    `args` are of the operation's type. `changes` are the plan's lines for it.
    `resurvey` says when the host is surveyed again afterwards; a failure counts as a change.
    A step with `diffs` is not run in check mode, as when its files would have to be sent: those are shown instead.
    An `advisory` step only gathers values. Its findings are dropped, so it never fails its host.
    """

    operation: Operation[Any, Any]
    args: Any = field(default_factory=Nothing)
    changes: Sequence[Change] = ()
    resurvey: Literal["if-changed", "always", "never"] = "if-changed"
    diffs: Sequence[Mapping[str, str]] | None = None
    advisory: bool = False


@dataclass
class Plan:
    """Made anew after each stage that reveals facts. Subjects fill it in turn, and each sees the earlier ones' work."""

    steps: dict[str, dict[str, list[Step]]] = field(default_factory=dict)
    batches: dict[str, list[list[str]]] = field(default_factory=dict)
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    # By title, the lines that belong to no single host, such as the batches of a rollout.
    outlines: dict[str, list[str]] = field(default_factory=dict)
    # By stage, the checks with which later subjects can object to that stage's change.
    guards: Mapping[str, Sequence[Callable[[Cluster], Iterable[Finding]]]] = field(default_factory=dict, compare=False)

    def add(self, stage: str, host: str, step: Step) -> None:
        self.steps.setdefault(stage, {}).setdefault(host, []).append(step)

    def refuse(self, host: str, finding: Finding) -> None:
        """The report shows the findings of the last plan made, so a planner repeats a refusal while it holds."""
        self.findings.setdefault(host, []).append(finding)

    def note(self, host: str, text: str) -> None:
        """A line in the plan with no step behind it, such as work that cannot be known until a card is up."""
        self.notes.setdefault(host, []).append(text)

    def planned(self, host: str, operation: Operation[Args, Any]) -> list[Args]:
        """The arguments of the host's steps of this operation that change something, in any stage."""
        steps = (step for hosts in self.steps.values() for step in hosts.get(host, ()))
        return [step.args for step in steps if step.operation == operation and step.changes]

    def objections(self, stage: str, cluster: Cluster) -> list[Finding]:
        return [finding for guard in self.guards.get(stage, ()) for finding in guard(cluster)]

    def has_work(self, stage: str, host: str) -> bool:
        return host in self.steps.get(stage, {})

    def batches_of(self, stage: str) -> list[list[str]]:
        """The order in which a play takes its hosts: as set in `batches`, or else all with work at once."""
        return [batch for batch in self.batches.get(stage, [list(self.steps.get(stage, {}))]) if batch]
