"""Validates the inventory and starts a run."""

from typing import Any, get_args

from ansible.plugins.action import ActionBase

from ..plugin_utils.inventory.loading import load_inventory
from ..plugin_utils.inventory.model import InventoryError
from ..plugin_utils.inventory.parsed import require_parsed
from ..plugin_utils.rack import Goal
from ..plugin_utils.run.roles import ROLES
from ..plugin_utils.run.store import Start, Store
from ..plugin_utils.untagged import untagged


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
        variables = self._task.get_variable_manager()
        play = self._task.get_play()
        # Told the play's hosts, as the strategy does, Ansible does not work them out again for each host.
        play_hosts = list(task_vars["ansible_play_hosts_all"])
        batch = frozenset(untagged(task_vars["ansible_play_batch"]))
        if role and ROLES[role].orders_hosts and len(batch) < len(task_vars["ansible_play_hosts"]):
            why = "makes its own batches, with the subnet managers last, and must see all hosts of the play at once"
            return {"failed": True, "msg": f"linkup.rdma.{role} {why}: remove serial from the play."}
        try:
            require_parsed(variables._inventory)
            inventory = load_inventory(
                variables._inventory,
                self._loader,
                lambda host: variables.get_vars(play, host, self._task, _hosts=play_hosts, _hosts_all=play_hosts),
            )
        except InventoryError as error:
            return {"failed": True, "msg": str(error)}
        expected = frozenset() if role else batch
        Store().start(Start(inventory, untagged(options["goal"]), bool(self._task.check_mode), role, expected))
        return {"changed": False}
