"""The base of the actions that bring a packed program to their module."""

from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ...module_utils.base.files import replace_file
from ..core.packing import source_digest


class ProgramAction(ActionBase):  # type: ignore[misc]
    """Runs `module` with the options `source` and, outside check mode, `upload`."""

    module = ""

    def program(self) -> bytes:
        raise NotImplementedError

    def needs_upload(self) -> bool:
        return True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = {**self._task.args, "source": source_digest()}
        try:
            if self.needs_upload() and not self._task.check_mode:
                options["upload"] = self._upload()
            return dict(self._execute_module(f"linkup.rdma.{self.module}", options, task_vars=task_vars))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _upload(self) -> str:
        # Kept for the other hosts of this run.
        built = Path(constants.DEFAULT_LOCAL_TMP, f"linkup-program-{self.module}")
        if not built.exists():
            replace_file(str(built), self.program())
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        copy = self._transfer_file(str(built), self._connection._shell.join_path(directory, built.name))
        self._fixup_perms2([directory, copy])
        return str(copy)
