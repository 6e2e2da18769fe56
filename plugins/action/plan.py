"""Plans the rest of the run, once for all hosts."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.runner.planning import replan
from ..plugin_utils.runner.store import Store


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        replan(Store())
        return {"changed": False}
