"""Does one host's part of one stage of the plan."""

from ..plugin_utils.runner.executor import Executor
from ..plugin_utils.runner.host_action import HostAction


class ActionModule(HostAction):
    def work(self) -> None:
        _, options = self.validate_argument_spec({"name": {"required": True}})
        self.stage = str(options["name"])
        steps = [] if self.record.lost else self.store.steps(self.host, self.stage)
        executor = Executor(self, self.stage)
        if self._task.check_mode:
            for step in executor.check(steps):
                self.show(step.changes, step.diffs or ())
        else:
            executor.take(steps)
        self.fail_on(executor.results)
