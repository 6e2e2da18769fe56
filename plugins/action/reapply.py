"""Brings linkup-reapply to the reapply module."""

from ..plugin_utils.core.reapply import reapply_program
from ..plugin_utils.runner.program_action import ProgramAction


class ActionModule(ProgramAction):
    module = "reapply"

    def program(self) -> bytes:
        return reapply_program()
