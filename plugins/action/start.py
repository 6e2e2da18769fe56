"""Validates the inventory and starts a run."""

from collections.abc import Mapping
from typing import Any, cast, get_args

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils.core.cluster import Goal
from ..plugin_utils.core.inventory import InventoryError
from ..plugin_utils.core.untagged import untagged
from ..plugin_utils.engine.stages import ROLES
from ..plugin_utils.runner.inventory import load_inventory
from ..plugin_utils.runner.parsed import require_parsed
from ..plugin_utils.runner.store import Start, Store


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(
            {
                "goal": {"choices": list(get_args(Goal)), "default": "provision"},
                "role": {"choices": ["", *ROLES], "default": ""},
            }
        )
        role, task_vars = untagged(options["role"]), task_vars or {}
        if options["goal"] == "retire" and not task_vars.get("ansible_limit"):
            return {"failed": True, "msg": "linkup.rdma.retire takes hosts out of service: name them with --limit."}
        variables = self._task.get_variable_manager()
        play = self._task.get_play()
        # Told the play's hosts, as the strategy does, Ansible does not work them out again for each host.
        play_hosts = list(task_vars["ansible_play_hosts_all"])
        batch = frozenset(untagged(task_vars["ansible_play_batch"]))
        if (
            role
            and any(stage.has_batches for stage in ROLES[role])
            and len(batch) < len(task_vars["ansible_play_hosts"])
        ):
            why = "makes its own batches, with the subnet managers last, and must see all hosts of the play at once"
            return {"failed": True, "msg": f"linkup.rdma.{role} {why}: remove serial from the play."}
        entered: dict[str, Mapping[str, Any]] = {}

        def variables_of(host: Any) -> Mapping[str, Any]:
            own = variables.get_vars(play, host, self._task, _hosts=play_hosts, _hosts_all=play_hosts)
            entered[str(host.name)] = own.get("__survey_entered") or {}
            return cast(Mapping[str, Any], own)

        try:
            require_parsed(variables._inventory)
            inventory = load_inventory(variables._inventory, self._loader, variables_of)
        except InventoryError as error:
            return {"failed": True, "msg": str(error)}
        # A host for which the user's `when` is false is left out, as by --limit. One for which it failed is not.
        expected = frozenset(
            name
            for name, result in entered.items()
            if not role and not result.get("skipped") and (name in batch or result.get("failed"))
        )
        goal = untagged(options["goal"])
        first_host = untagged(task_vars["inventory_hostname"]) if task_vars.get("__survey_in_playbook") else ""
        store = Store()
        store.start(Start(inventory, goal, bool(self._task.check_mode), role, expected, first_host))
        for _, warning in store.first_time([("", warning) for warning in inventory.warnings]):
            Display().warning(warning)
        return {"changed": False}
