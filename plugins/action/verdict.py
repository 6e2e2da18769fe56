"""Says on which hosts a role has not done its work, once for all hosts."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.engine.faults import task_message
from ..plugin_utils.engine.planning import record
from ..plugin_utils.engine.roles import errors_of_role
from ..plugin_utils.engine.stages import ROLES
from ..plugin_utils.runner.store import Store


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec({"role": {"choices": list(ROLES), "required": True}})
        store = Store()
        cluster = store.cluster()
        # A later play on other hosts, such as the subnet managers, knows these only from the record.
        record(cluster)
        errors = errors_of_role(options["role"], cluster, store.started_roles())
        return {"changed": False, "errors": {host: task_message(found) for host, found in errors.items()}}
