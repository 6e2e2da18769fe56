"""Gives a host its turn in a rollout: its steps, then the proof, and only then its return to service."""

import dataclasses

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.activation import guards
from ..module_utils.finding import ERROR, WHOLE_HOST, Finding
from ..plugin_utils.firmware.steps import INTERRUPTED, REFUSED, Burning, Proof, Resume
from ..plugin_utils.plan import Step
from ..plugin_utils.rack import StepResult
from ..plugin_utils.run.host_action import HostAction


class ActionModule(HostAction):
    def work(self) -> None:
        _, options = self.validate_argument_spec({"name": {"required": True}})
        self.stage = str(options["name"])
        steps = [] if self.record.lost else self.store.steps(self.host, self.stage)
        if not steps:
            self.result.update(skipped=True, msg="not in this batch")
        elif self._task.check_mode:
            self._rehearse(steps)
        else:
            try:
                self._take_turn(steps)
            except AnsibleConnectionFailure:
                seen = "the connection was lost during the host's turn in the rollout"
                self._note_interruption(f"{seen}; a burn or a reset goes on without it")
                raise

    def _rehearse(self, steps: list[Step]) -> None:
        for step in steps:
            if isinstance(step, Burning):
                # An image goes to a host only to be burned, so here the plan speaks for the module.
                self.result["changed"] = True
                self.result.setdefault("changes", []).extend(step.changes)
                self.result.setdefault("diff", []).extend(step.diffs)
            elif step.changes and self.take_step(self.stage, step).failed:
                return

    def _take_turn(self, steps: list[Step]) -> None:
        changing = [step for step in steps if not isinstance(step, Proof | Resume)]
        # Recorded whatever follows, since the planner gives each host one turn.
        self.record.results.append(StepResult(self.stage, "rollout", False, [], {"changing": bool(changing)}))
        completed = all(self._change(step) for step in changing)
        if changing:
            self.survey()
            if self.record.lost:
                # The planners see nothing else of a host that is lost, and would go on with the next batch.
                self._note_interruption("the host gave no survey after its turn in the rollout")
        for step in steps:
            if self.record.lost or any(result.failed for result in self.record.results):
                return
            if isinstance(step, Proof) and completed:
                self._prove(step)
            elif isinstance(step, Resume) and self.record.survey and self.record.survey.firmware.drained:
                self.take_step(self.stage, step)

    def _change(self, step: Step) -> bool:
        if isinstance(step, Burning):
            step.begin()
        result = self.take_step(self.stage, step)
        errors = [finding for finding in result.findings if finding.severity == ERROR]
        if errors and all(finding.code in guards.CODES for finding in errors):
            # A refusal left the host as it was, so the later stages may still work on it. The planner reports it.
            self.record.results[-1] = dataclasses.replace(result, findings=[], values={REFUSED: errors})
        return not errors

    def _prove(self, step: Proof) -> None:
        assert self.record.survey
        probe = step.probe(self.record.survey)
        if probe is None or not self.take_step(self.stage, probe).failed:
            step.passed(self.record.survey)

    def _note_interruption(self, seen: str) -> None:
        fix = "leave the power on, and run again once the host answers"
        finding = Finding(INTERRUPTED, WHOLE_HOST, seen, "a host that is proven", fix)
        self.record.results.append(StepResult(self.stage, "rollout", True, [finding], {}))
