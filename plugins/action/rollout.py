"""Takes a host's steps of a rollout: its marks, its turn, or its part in a canary's proof."""

from ansible.errors import AnsibleConnectionFailure

from ..plugin_utils.core.plan import Step
from ..plugin_utils.rollout.change import Predicted
from ..plugin_utils.rollout.proof import Proof
from ..plugin_utils.rollout.turn import PEERS, TurnTaker
from ..plugin_utils.runner.host_action import HostAction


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
            self._take(steps)

    def _rehearse(self, steps: list[Step]) -> None:
        for step in steps:
            if isinstance(step, Predicted):
                self.result["changed"] = True
                self.result.setdefault("changes", []).extend(step.changes)
                self.result.setdefault("diff", []).extend(step.diffs)
            elif step.changes and not isinstance(step, Proof) and self.take_step(self.stage, step).failed:
                return

    def _take(self, steps: list[Step]) -> None:
        taker, earlier = TurnTaker(self, self.stage), list(self.record.results)
        try:
            taker.take(steps)
        except AnsibleConnectionFailure:
            seen = "the connection was lost during the host's turn in the rollout"
            taker.note_interruption(f"{seen}; a burn or a reset goes on without it")
            raise
        added = [result for result in self.record.results if all(result is not each for each in earlier)]
        if any(result.failed for result in added):
            self._fail([finding for result in added for finding in result.findings])
        elif self.stage == PEERS:
            self.result.update(failed=False, msg="")
