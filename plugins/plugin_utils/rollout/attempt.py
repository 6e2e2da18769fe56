"""What the executor records of a host's part in a rollout, and the steps that only it takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils.base.finding import ERROR, Finding
from ...module_utils.base.operations import Nothing, Operation
from ..core.cluster import StepResult
from ..core.plan import Step
from .proof import Proof

INTERRUPTED = "rollout-interrupted"
# The stages of a canary's proof across the fabric.
PEERS, ROUNDS, END = "canary-peers", ("canary-1", "canary-2"), "canary-end"
# Of the steps and results that never leave the controller.
ROLLOUT: Operation[Nothing, Any] = Operation("stage", Nothing, Nothing, read_only=True)


@dataclass(frozen=True)
class Resume(Step):
    """Taken last, if the host is drained and nothing has failed."""


@dataclass(frozen=True)
class Conclusion(Step):
    """What came of a canary's proof across the fabric: a `failure`, or the `doubt` that keeps it from counting."""

    operation: Operation[Any, Any] = ROLLOUT
    failure: Finding | None = None
    doubt: str = ""


@dataclass(frozen=True)
class ForgetPeers(Step):
    """Clears the way for the proof of the next canary, which uses the same stages."""

    operation: Operation[Any, Any] = ROLLOUT


class Attempt(NamedTuple):
    """A host's steps in its batch, with their proof.

    One that is not `changing` only probes. One that has not `touched` the host has left it as it was.
    """

    proof: Proof
    changing: bool
    touched: bool
    passed: bool = False
    failure: Finding | None = None
    conclusion: Conclusion | None = None

    @property
    def awaits_conclusion(self) -> bool:
        return self.passed and self.proof.crosses and self.conclusion is None

    @property
    def ways_back(self) -> Iterable[str]:
        return self.proof.tests.values() if self.touched or not self.changing else ()


def attempts_in(results: Iterable[StepResult]) -> list[Attempt]:
    """Each with the conclusion that followed it."""
    attempts: list[Attempt] = []
    for result in results:
        if isinstance(result.value, Attempt):
            attempts.append(result.value)
        elif isinstance(result.value, Conclusion):
            failure = result.value.failure
            attempts[-1] = attempts[-1]._replace(conclusion=result.value, passed=not failure, failure=failure)
    return attempts


def failed_crossings(results: Iterable[StepResult]) -> set[str]:
    """The names of the ports that passed their loopback as a canary, but failed across the fabric."""
    conclusions = (result.value for result in results if isinstance(result.value, Conclusion))
    return {each.failure.subject for each in conclusions if each.failure}


def with_way_back(finding: Finding, ways_back: Iterable[str]) -> Finding:
    ways = "; ".join(dict.fromkeys(filter(None, ways_back)))
    return finding._replace(fix=f"{finding.fix}. To go back, {ways}") if ways and finding.severity == ERROR else finding
