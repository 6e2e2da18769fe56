"""Takes one host's steps of one stage, in order, and records what came of them. It needs no Ansible."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.devices.survey import Survey
from ...module_utils.maintenance import guards
from ...module_utils.maintenance.cards import CARD_FACTS
from ...module_utils.maintenance.drain import DRAIN
from ..core.cluster import Status, StepResult
from ..core.plan import Step
from ..rollout.attempt import (
    INTERRUPTED,
    PEERS,
    ROLLOUT,
    ROUNDS,
    Attempt,
    Conclusion,
    ForgetPeers,
    Resume,
    attempts_in,
    with_way_back,
)
from ..rollout.marks import Marking
from ..rollout.notes import write_note
from ..rollout.proof import Proof, lost_mode, lost_port
from ..rollout.rules import left_drained
from .store import Record


class Modules(Protocol):
    """Runs modules on one host."""

    record: Record

    def run_step(self, stage: str, step: Step) -> StepResult: ...

    def survey(self) -> None: ...


class Executor:
    """`results` are those that it has added to the host's record."""

    def __init__(self, modules: Modules, stage: str) -> None:
        self._modules, self._record, self._stage = modules, modules.record, stage
        self.results: list[StepResult] = []
        self._attempt: Attempt | None = None
        self._is_stale = False

    def take(self, steps: Sequence[Step]) -> None:
        """Stops at the first step that fails or is refused. Steps that come with a proof are a rollout's attempt."""
        proof = next((step for step in steps if isinstance(step, Proof)), None)
        if proof is None:
            self._take_each(steps)
        elif self._change_and_prove(steps[: steps.index(proof)], proof) and not self._record.lost:
            self._take_each(steps[steps.index(proof) + 1 :])
            if self._record.lost:
                self._conclude(Conclusion(failure=self._interruption()))
        if self._is_stale and not self._record.lost:
            self._modules.survey()

    def check(self, steps: Sequence[Step]) -> list[Step]:
        """Takes the steps in check mode. Returns those that bring their own diffs, and so were not run."""
        if any(isinstance(step, Proof) for step in steps):
            steps = [step for step in steps if step.changes and not isinstance(step, Proof)]
        shown = []
        for step in steps:
            if step.diffs is not None:
                shown.append(step)
            elif not self._run(step).completed:
                break
        return shown

    def _take_each(self, steps: Sequence[Step]) -> bool:
        for step in steps:
            match step:
                case Marking():
                    self._mark(step)
                case Conclusion():
                    self._conclude(step)
                case ForgetPeers():
                    self._forget_peers()
                case Resume():
                    self._resume(step)
                case _ if not self._run(step).completed:
                    return False
        return True

    def _run(self, step: Step) -> StepResult:
        result = self._modules.run_step(self._stage, step)
        errors = {finding.code for finding in result.findings if finding.severity == ERROR}
        if step.advisory and result.ending != "unreachable":
            result = replace(result, findings=())
        elif self._attempt and errors and errors.issubset(guards.CODES):
            # The host is as it was, so the later stages may still work on it.
            result = replace(result, ending="refused")
        if self._attempt and self._attempt.changing and _has_touched(result):
            self._attempt = self._attempt._replace(touched=True)
        if step.resurvey != "never":
            self._is_stale |= step.resurvey == "always" or result.changed or result.failed
        return self._add(result)

    def _change_and_prove(self, changing: Sequence[Step], proof: Proof) -> bool:
        """Returns whether the host may go back into service now."""
        was_drained, has_failed = self._is_drained, self._has_failed
        # Recorded whatever follows, since the planner gives each host one attempt.
        self._attempt = Attempt(proof, changing=any(step.changes for step in changing), touched=False)
        completed = False
        try:
            # A host whose mark could not be set is left alone.
            if not has_failed:
                completed = self._attempt_steps(changing, proof)
        except BaseException:
            # Such as the task's timeout, in the middle of a step.
            self._attempt = self._attempt._replace(touched=self._attempt.changing)
            raise
        finally:
            attempt, self._attempt = self._attempt, None
            errors = (each for result in self.results if result.failed for each in result.findings)
            failure = next((each for each in errors if each.severity == ERROR), None)
            attempt = attempt._replace(passed=completed and not failure, failure=failure)
            self._add(StepResult(self._stage, ROLLOUT, attempt))
        if failure:
            self._warn_if_drained()
        return not has_failed and (not proof.crosses if completed else not was_drained)

    def _attempt_steps(self, changing: Sequence[Step], proof: Proof) -> bool:
        completed = self._take_each(changing)
        if changing and not self._record.lost:
            self._modules.survey()
        if completed and not self._record.lost:
            self._prove(proof)
        self._is_stale = False
        if self._record.lost:
            self._report(self._interruption())
        return completed

    def _interruption(self) -> Finding:
        """The planners see nothing else of a host that is lost, and would go on with the next batch."""
        if any(result.status == Status.UNREACHABLE for result in self.results):
            seen = "the connection was lost during the host's batch; a burn or a reset goes on without it"
        else:
            seen = "the host gave no survey after its change in the rollout"
        fix = "leave the power on, and run again once the host answers"
        return Finding(INTERRUPTED, WHOLE_HOST, seen, "a host that is proven", fix)

    def _prove(self, proof: Proof) -> None:
        probe = proof.probe(self._survey)
        if probe and not self._run(probe).completed:
            return
        if probe and lost_port(proof.owed, self._survey, proof.requests):
            # The probe has waited for the ports since that survey.
            self._modules.survey()
        evidence = (proof.owed, self._survey, proof.requests)
        if not self._record.lost and (lost := lost_port(*evidence) or lost_mode(*evidence)):
            self._report(lost)

    def _mark(self, step: Marking) -> None:
        for path, mark in step.notes.items():
            write_note(path, mark)
        if any(step.args) and (result := self._run(step)).completed:
            self._correct_survey(marks=list(result.value.marks))

    def _conclude(self, step: Conclusion) -> None:
        ways_back = attempts_in(self._record.results)[-1].ways_back
        findings = [with_way_back(step.failure, ways_back)] if step.failure else []
        self._add(StepResult(self._stage, ROLLOUT, step, findings=findings))
        if step.failure:
            self._warn_if_drained()

    def _forget_peers(self) -> None:
        kept = (result for result in self._record.results if result.stage != PEERS or result.failed)
        self._record.results[:] = [
            replace(result, stage=f"{PEERS}-done") if result.stage.endswith(ROUNDS) else result for result in kept
        ]

    def _resume(self, step: Resume) -> None:
        if self._record.lost or self._has_failed or not self._is_drained:
            return
        if not attempts_in(self._record.results)[-1].proof.has_its_links(self._survey):
            self._report(left_drained())
        elif self._run(step).completed:
            self._correct_survey(drained=False)

    def _warn_if_drained(self) -> None:
        changes = (change for result in self._record.results for change in result.changes)
        if self._is_drained or any(change.action == DRAIN for change in changes):
            self._report(left_drained())

    def _correct_survey(self, **facts: Any) -> None:
        """Saves a survey where a step has changed only these facts."""
        corrected = CARD_FACTS.of(self._survey)._replace(**facts)
        self._record.survey = CARD_FACTS.replaced(self._survey, corrected)

    def _report(self, finding: Finding) -> None:
        self._add(StepResult(self._stage, ROLLOUT, None, findings=[finding]))

    def _add(self, result: StepResult) -> StepResult:
        if self._attempt and result.failed:
            result = replace(
                result, findings=[with_way_back(each, self._attempt.ways_back) for each in result.findings]
            )
        self._record.results.append(result)
        self.results.append(result)
        return result

    @property
    def _survey(self) -> Survey:
        assert self._record.survey
        return self._record.survey

    @property
    def _is_drained(self) -> bool:
        return CARD_FACTS.of(self._survey).drained

    @property
    def _has_failed(self) -> bool:
        return any(result.failed for result in self._record.results)


def _has_touched(result: StepResult) -> bool:
    """A module that crashed or was cut off has not reported what it did."""
    return result.ending in ("crashed", "unreachable") or any(change.action != DRAIN for change in result.changes)
