"""Validates the opensm module's options and renders its files, since hosts have neither pydantic nor jinja2."""

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.base.finding import InvalidValue
from ..plugin_utils.core.untagged import untagged
from ..plugin_utils.runner.opensm_module import render_options
from ..plugin_utils.subjects.opensm.work import revealed


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        options = untagged(self._task.args)
        # Linkup's own plan has rendered them already.
        if "rendered" not in options:
            try:
                options, warnings = render_options(options)
            except InvalidValue as error:
                return {"failed": True, "msg": str(error)}
            for warning in warnings:
                Display().warning(warning)
        if "rendered" in options:
            if options["rendered"]["secrets"]:
                self._use_pipelining(task_vars or {})
            options = revealed(options)
        try:
            return {**result, **self._execute_module("linkup.rdma.opensm", options, task_vars=task_vars)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _use_pipelining(self, task_vars: dict[str, Any]) -> None:
        """Without it the keys are in a temporary file on both sides, which a killed run leaves behind."""
        # The task's own variables always have these names, since Ansible adds the settings in force to them.
        inventory = task_vars["hostvars"][task_vars["inventory_hostname"]]
        chosen_for_host = "ansible_pipelining" in inventory or "ansible_ssh_pipelining" in inventory
        if self._connection.has_option("pipelining") and not chosen_for_host:
            self._connection.set_option("pipelining", True)
