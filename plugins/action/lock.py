"""Locks a host before the run's first change, and releases it after the last."""

from ..plugin_utils.engine.lock_plan import FIRST, REST, UNLOCK, is_refusal
from ..plugin_utils.runner.host_action import HostAction


class ActionModule(HostAction):
    def work(self) -> None:
        _, options = self.validate_argument_spec({"name": {"required": True, "choices": [FIRST, REST, UNLOCK]}})
        self.stage = str(options["name"])
        if self.stage == UNLOCK:
            self.lock.release(is_reachable=not self.record.lost)
            return
        steps = self.store.steps(self.host, self.stage)
        if not steps or any(map(is_refusal, self.store.record(steps[0].args.first).results)):
            self.result.update(msg="no lock to take")
        elif self.hold_lock(self.stage):
            if self.lock.was_taken_over:
                # The run that had it may have gone on until just now.
                self.survey()
            if steps[0].args.keep:
                self.lock.keep_until_released()
