"""Does one host's part of one stage of the plan."""

from ..plugin_utils.runner.host_action import HostAction


class ActionModule(HostAction):
    def work(self) -> None:
        _, options = self.validate_argument_spec({"name": {"required": True}})
        stage = self.stage = str(options["name"])
        steps = [] if self.record.lost else self.store.steps(self.host, stage)
        if not steps:
            self.result.update(skipped=True, msg="nothing to do")
        stale = False
        for step in steps:
            result = self.take_step(stage, step)
            disturbed = result.failed or (result.changed and step.resurvey == "if-changed")
            stale = stale or disturbed or step.resurvey == "always"
            if result.failed:
                break
        if stale and not self._task.check_mode:
            self.survey()
