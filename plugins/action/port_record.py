"""Brings linkup-probe to the port_record module, if the host needs it."""

from ..plugin_utils.runner.program_action import ProgramAction
from ..plugin_utils.subjects.probe.standalone import standalone_probe


class ActionModule(ProgramAction):
    module = "port_record"

    def needs_upload(self) -> bool:
        return bool(self._task.args.get("install"))

    def program(self) -> bytes:
        return standalone_probe()
