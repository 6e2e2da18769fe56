"""The base of the actions that run once on the controller, for all hosts of the play."""

from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ...module_utils.base.finding import InvalidValue
from ..core.inventory import InventoryError
from ..core.untagged import untagged
from .store import Store

Result = dict[str, Any]


class ControllerAction(ActionBase):  # type: ignore[misc]
    """Subclasses fill in `OPTIONS`, an argument spec, and `work`, whose result is added to the task's."""

    BYPASS_HOST_LOOP = True
    _requires_connection = False

    OPTIONS: ClassVar[dict[str, dict[str, Any]]] = {}

    def work(self, store: Store, options: dict[str, Any]) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        options = untagged(self.validate_argument_spec(self.OPTIONS)[1]) if self.OPTIONS else {}
        try:
            return {"changed": False, **self.work(Store(), options)}
        except (InvalidValue, InventoryError) as error:
            return {"failed": True, "msg": str(error)}
