"""Says on which hosts a role has not done its work, once for all hosts."""

from typing import Any, ClassVar

from ..plugin_utils.engine.stages import ROLES
from ..plugin_utils.runner.controller_action import ControllerAction, Result
from ..plugin_utils.runner.reporting import role_errors
from ..plugin_utils.runner.store import Store


class ActionModule(ControllerAction):
    OPTIONS: ClassVar = {"role": {"choices": list(ROLES), "required": True}}

    def work(self, store: Store, options: dict[str, Any]) -> Result:
        return {"errors": role_errors(store, options["role"])}
