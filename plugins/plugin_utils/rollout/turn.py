"""Takes one host's steps of a rollout, and keeps what the planner must know of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.devices.survey import Survey
from ...module_utils.maintenance import drain, guards, marks
from ...module_utils.subjects.firmware.facts import FIRMWARE_FACTS
from ..core.cluster import StepResult
from ..core.plan import Step
from .marks import Marking
from .notes import write_note
from .proof import Proof, lost_mode, lost_port
from .rules import left_drained

MODULE = "rollout"
INTERRUPTED = "rollout-interrupted"
# The key under which a step's result keeps the findings of a guard that refused.
REFUSED = "refused"
# The stages of a canary's proof across the fabric.
PEERS, ROUNDS, END = "canary-peers", ("canary-1", "canary-2"), "canary-end"


@dataclass(frozen=True)
class Resume(Step):
    """Taken last, if the host is drained and nothing has failed."""


@dataclass(frozen=True)
class Conclusion(Step):
    """What came of a canary's proof across the fabric: a `failure`, or the `doubt` that keeps it from counting."""

    failure: Finding | None = None
    doubt: str = ""


@dataclass(frozen=True)
class PeerProbe(Step):
    """Only finds the ports that can take part. It is no proof of its host, and its faults are left to that proof."""


@dataclass(frozen=True)
class Tidying(Step):
    """Clears the way for the proof of the next canary, which uses the same stages."""


class Turn(NamedTuple):
    """A turn that is not `changing` only looks. One that has not `touched` the host has left it as it was."""

    proof: Proof
    changing: bool
    touched: bool
    passed: bool = False
    failure: Finding | None = None
    conclusion: Conclusion | None = None

    @property
    def awaits_conclusion(self) -> bool:
        return self.passed and self.proof.crosses and self.conclusion is None


class Record(Protocol):
    survey: Survey | None
    results: list[StepResult]
    lost: list[Finding]


class Runner(Protocol):
    """Runs modules on one host, and keeps their results in its record."""

    @property
    def record(self) -> Record: ...

    def take_step(self, stage: str, step: Step) -> StepResult: ...

    def survey(self) -> None: ...


def turns_in(results: Iterable[StepResult]) -> list[Turn]:
    return [result.values["turn"] for result in results if "turn" in result.values]


def refusals_in(results: Iterable[StepResult]) -> list[Finding]:
    return [finding for result in results for finding in result.values.get(REFUSED, ())]


def with_way_back(finding: Finding, ways_back: Iterable[str]) -> Finding:
    ways = "; ".join(dict.fromkeys(filter(None, ways_back)))
    return finding._replace(fix=f"{finding.fix}. To go back, {ways}") if ways and finding.severity == ERROR else finding


class TurnTaker:
    def __init__(self, runner: Runner, stage: str) -> None:
        self.runner, self.record, self.stage = runner, runner.record, stage
        self.steps: Sequence[Step] = ()

    def take(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        may_resume = True
        for step in steps:
            if isinstance(step, Marking):
                self._mark(step)
            elif isinstance(step, Proof):
                may_resume = self._change_and_prove(steps[: steps.index(step)], step)
            elif isinstance(step, PeerProbe):
                result = self.runner.take_step(self.stage, step)
                self.record.results[-1] = replace(result, module=PEERS, findings=[])
            elif isinstance(step, Tidying):
                kept = (result for result in self.record.results if result.module != PEERS)
                self.record.results[:] = [
                    replace(result, stage=PEERS) if result.stage.endswith(ROUNDS) else result for result in kept
                ]
            elif isinstance(step, Conclusion):
                self._conclude(step)
            elif isinstance(step, Resume) and may_resume:
                self._resume(step)

    def note_interruption(self, seen: str) -> None:
        """The planners see nothing else of a host that is lost, and would go on with the next batch."""
        fix = "leave the power on, and run again once the host answers"
        finding = Finding(INTERRUPTED, WHOLE_HOST, seen, "a host that is proven", fix)
        if any(isinstance(step, Proof) for step in self.steps):
            self._add(finding)
            self._note_failure()

    def _mark(self, step: Marking) -> None:
        for path, mark in step.notes.items():
            write_note(path, mark)
        if any(step.options.values()) and not (result := self.runner.take_step(self.stage, step)).failed:
            self._correct_survey(marks=[marks.from_plain(mark) for mark in result.values["marks"]])

    def _change_and_prove(self, changing: Sequence[Step], proof: Proof) -> bool:
        """Whether the host may go back into service now."""
        is_change = any(step.changes for step in changing)
        was_drained, start = FIRMWARE_FACTS.of(self._survey).drained, len(self.record.results)
        # Recorded whatever follows, since the planner gives each host one turn.
        turn = Turn(proof, changing=is_change, touched=is_change and not self._has_failed)
        self.record.results.append(StepResult(self.stage, MODULE, False, [], {"turn": turn}))
        if self._has_failed:
            # Its mark could not be set.
            return False
        completed = all(self._change(step) for step in changing)
        self._update_turn(touched=is_change and any(map(_has_touched, self.record.results[start + 1 :])))
        if changing:
            self.runner.survey()
        if completed and not self.record.lost:
            self._prove(proof)
        if self.record.lost:
            self.note_interruption("the host gave no survey after its turn in the rollout")
        elif self._has_failed:
            self._note_failure()
        else:
            self._update_turn(passed=completed)
        return not proof.crosses if completed else not was_drained

    def _change(self, step: Step) -> bool:
        result = self.runner.take_step(self.stage, step)
        errors = [finding for finding in result.findings if finding.severity == ERROR]
        if errors and all(finding.code in guards.CODES for finding in errors):
            # A refusal left the host as it was, so the later stages may still work on it. The planner reports it.
            values = {REFUSED: errors, "changes": result.values["changes"]}
            self.record.results[-1] = replace(result, findings=[], values=values)
        return not errors

    def _prove(self, proof: Proof) -> None:
        probe = proof.probe(self._survey)
        if probe and self.runner.take_step(self.stage, probe).failed:
            return
        if probe and lost_port(proof.owed, self._survey, proof.requests):
            # The probe has waited for the ports since that survey.
            self.runner.survey()
        evidence = (proof.owed, self._survey, proof.requests)
        if not self.record.lost and (lost := lost_port(*evidence) or lost_mode(*evidence)):
            self._add(lost)

    def _conclude(self, step: Conclusion) -> None:
        self._update_turn(conclusion=step)
        if step.failure:
            # Or a run that ends here would report the port as proven, by its loopback.
            probes = (result for result in self.record.results if result.module == "probe")
            for entry in (entry for result in probes for entry in result.values.get("ports", ())):
                entry["proven"] &= f"{entry['device']}/{entry['port']}" != step.failure.subject
            self._add(step.failure)
            self._note_failure()

    def _resume(self, step: Resume) -> None:
        if self.record.lost or self._has_failed or not FIRMWARE_FACTS.of(self._survey).drained:
            return
        if not turns_in(self.record.results)[-1].proof.has_its_links(self._survey):
            self._add(left_drained())
        elif not self.runner.take_step(self.stage, step).failed:
            self._correct_survey(drained=False)

    def _note_failure(self) -> None:
        """Gives the errors of this turn the way back."""
        results, turn = self.record.results, turns_in(self.record.results)[-1]
        ways_back = turn.proof.tests.values() if turn.touched or not turn.changing else ()
        errors = []
        for position in range(self._turn_position, len(results)):
            findings = [with_way_back(finding, ways_back) for finding in results[position].findings]
            results[position] = replace(results[position], findings=findings)
            errors += [finding for finding in findings if finding.severity == ERROR]
        self._update_turn(passed=False, failure=turn.failure or errors[0])
        if (
            any(drain.DRAIN in result.values.get("changes", ()) for result in results)
            or FIRMWARE_FACTS.of(self._survey).drained
        ):
            self._add(left_drained())

    def _correct_survey(self, **facts: Any) -> None:
        """Saves a survey where a step has changed only these."""
        self.record.survey = FIRMWARE_FACTS.replaced(self._survey, FIRMWARE_FACTS.of(self._survey)._replace(**facts))

    def _update_turn(self, **fields: Any) -> None:
        results, position = self.record.results, self._turn_position
        turn = results[position].values["turn"]._replace(**fields)
        results[position] = replace(results[position], values={"turn": turn})

    def _add(self, finding: Finding) -> None:
        self.record.results.append(StepResult(self.stage, MODULE, False, [finding], {}))

    @property
    def _turn_position(self) -> int:
        return max(index for index, result in enumerate(self.record.results) if "turn" in result.values)

    @property
    def _survey(self) -> Survey:
        assert self.record.survey
        return self.record.survey

    @property
    def _has_failed(self) -> bool:
        return any(result.failed for result in self.record.results)


def _has_touched(result: StepResult) -> bool:
    """A module that crashed has not said what it did."""
    return "changes" not in result.values or bool(set(result.values["changes"]) - {drain.DRAIN})
