"""Validates the inventory and starts a run."""

from typing import Any, get_args

from ansible.plugins.action import ActionBase

from ..plugin_utils.inventory.loading import load_inventory
from ..plugin_utils.inventory.model import InventoryError
from ..plugin_utils.rack import Goal
from ..plugin_utils.run.store import Start, Store
from ..plugin_utils.untagged import untagged


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec({"goal": {"choices": list(get_args(Goal)), "default": "provision"}})
        variables = self._task.get_variable_manager()
        play = self._task.get_play()
        # Told the play's hosts, as the strategy does, Ansible does not work them out again for each host.
        play_hosts = list((task_vars or {})["ansible_play_hosts_all"])
        try:
            inventory = load_inventory(
                variables._inventory,
                self._loader,
                lambda host: variables.get_vars(play, host, self._task, _hosts=play_hosts, _hosts_all=play_hosts),
            )
        except InventoryError as error:
            return {"failed": True, "msg": str(error)}
        Store().start(Start(inventory, untagged(options["goal"]), bool(self._task.check_mode)))
        return {"changed": False}
