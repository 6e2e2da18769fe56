"""Surveys one host for the run."""

from ..plugin_utils.run.host_action import HostAction


class ActionModule(HostAction):
    _VALID_ARGS = frozenset[str]()

    def work(self) -> None:
        self.survey()
