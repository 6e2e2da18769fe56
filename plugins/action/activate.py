"""Runs the activate module, and carries out the reboot that it has prepared."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.base.finding import WHOLE_HOST, Finding
from ..module_utils.maintenance.policies import MANUAL
from ..plugin_utils.runner.reboot import reboot_host

REBOOT_TIMEOUT = 1200


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self._activate(dict(self._task.args), task_vars or {})
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _activate(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        first = dict(self._execute_module("linkup.rdma.activate", options, task_vars=task_vars))
        first["rebooted"] = first.pop("reboot_required", False)
        if not first["rebooted"] or self._task.check_mode:
            return first

        # The temporary directory may not outlive the reboot.
        self._remove_tmp_path(self._connection._shell.tmpdir)
        failure = reboot_host(self, int(options.get("reboot_timeout") or REBOOT_TIMEOUT), task_vars)
        if failure:
            fix = "look at the host's console; once it is up, run again"
            finding = Finding("reboot-failed", WHOLE_HOST, failure, "the host back from its reboot", fix)
            return {**first, "rebooted": False, "failed": True, "msg": str(finding), "findings": [finding._asdict()]}

        # This run may only look, so one task never reboots twice.
        only_looking = {"activation": MANUAL, "reason": None} | ({"cards": None} if options.get("reason") else {})
        after = dict(self._execute_module("linkup.rdma.activate", {**options, **only_looking}, task_vars=task_vars))
        after.pop("reboot_required", None)
        both = {key: [*first[key], *after.get(key, ())] for key in ("changes", "actions")}
        return {**first, **after, "changed": True, "rebooted": True, **both}
