"""Says on which hosts a role has not done its work, once for all hosts."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.run.faults import task_message
from ..plugin_utils.run.roles import ROLES, errors_of_role
from ..plugin_utils.run.store import Store
from ..plugin_utils.subjects import record


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec({"role": {"choices": list(ROLES), "required": True}})
        store = Store()
        rack = store.rack()
        # A later play on other hosts, such as the subnet managers, knows these only from the record.
        record(rack)
        errors = errors_of_role(options["role"], rack, store.started_roles())
        return {"changed": False, "errors": {host: task_message(found) for host, found in errors.items()}}
