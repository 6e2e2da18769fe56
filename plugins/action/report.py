"""Diagnoses the cluster and shows the report, once for all hosts."""

from typing import Any

from ..plugin_utils.runner.controller_action import ControllerAction, Result
from ..plugin_utils.runner.reporting import report_run
from ..plugin_utils.runner.store import Store


class ActionModule(ControllerAction):
    def work(self, store: Store, options: dict[str, Any]) -> Result:
        return report_run(store)
