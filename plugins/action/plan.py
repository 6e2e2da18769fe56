"""Plans the rest of the run, once for all hosts."""

from typing import Any

from ..plugin_utils.runner.controller_action import ControllerAction, Result
from ..plugin_utils.runner.planning import replan
from ..plugin_utils.runner.store import Store


class ActionModule(ControllerAction):
    def work(self, store: Store, options: dict[str, Any]) -> Result:
        replan(store)
        return {}
