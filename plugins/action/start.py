"""Validates the inventory and starts a run."""

from typing import Any, ClassVar, get_args

from ..plugin_utils.core.cluster import Goal
from ..plugin_utils.engine.stages import ROLES
from ..plugin_utils.runner.controller_action import ControllerAction, Result
from ..plugin_utils.runner.starting import Caller, start_run
from ..plugin_utils.runner.store import Store


class ActionModule(ControllerAction):
    OPTIONS: ClassVar = {
        "goal": {"choices": list(get_args(Goal)), "default": "provision"},
        "role": {"choices": ["", *ROLES], "default": ""},
        "caller": {"choices": list(get_args(Caller)), "default": "role"},
    }

    def work(self, store: Store, options: dict[str, Any]) -> Result:
        start_run(self, store, **options)
        return {}
