"""Surveys one host for the run."""

import time

from ..plugin_utils.runner.host_action import HostAction
from ..plugin_utils.runner.store import SKIPPED_START, Record
from ..plugin_utils.runner.surveying import selected


class ActionModule(HostAction):
    def work(self) -> None:
        _, options = self.validate_argument_spec({"role": {"default": ""}})
        brief = self.store.brief(self.host)
        if brief.role != options["role"]:
            self.result.update(failed=True, msg=SKIPPED_START)
            return
        if not brief.settings.enabled:
            self.result.update(msg="rdma_enabled is false")
            return
        if brief.role in self.record.roles:
            # Or the planners would take the host to have done that role's work.
            self.record = Record()
        self.record.roles |= {brief.role} - {""}
        self.record.start_number = brief.start_number
        self.record.surveyed_at = time.monotonic()
        self.survey(selected(brief.ahead, self.task_vars["ansible_run_tags"], self.task_vars["ansible_skip_tags"]))
