"""Uploads linkup-probe for the port_record module, if the host needs it."""

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..module_utils.base.files import replace_file
from ..plugin_utils.subjects.probe.standalone import standalone_probe


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = dict(self._task.args)
        try:
            if options.get("install") and not self._task.check_mode:
                options["upload"] = self._upload_probe()
            return dict(self._execute_module("linkup.rdma.port_record", options, task_vars=task_vars))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _upload_probe(self) -> str:
        # Kept for the other hosts of this run.
        built = Path(constants.DEFAULT_LOCAL_TMP, "linkup-probe")
        if not built.exists():
            replace_file(str(built), standalone_probe())
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        copy = self._transfer_file(str(built), self._connection._shell.join_path(directory, built.name))
        self._fixup_perms2([directory, copy])
        return str(copy)
