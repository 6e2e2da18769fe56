"""Validates the inventory and starts a run, for a playbook or for a role."""

import contextlib
from collections.abc import Mapping
from typing import Any, Literal, cast

from ansible.utils.display import Display

from ...module_utils.base.finding import InvalidValue
from ..core.cluster import Goal
from ..core.inventory import InventoryError
from ..core.untagged import untagged
from ..engine.stages import ROLES
from .controller_action import ControllerAction
from .inventory import load_inventory
from .parsed import require_parsed
from .store import Start, Store

Caller = Literal["role", "playbook", "playbook-first-try"]


def start_run(action: ControllerAction, store: Store, goal: Goal, role: str, caller: Caller) -> None:
    """Raises InventoryError or InvalidValue.

    A playbook's first try has cost no task on each host, so it cannot know where the user's `when` is true, and its
    failure is ignored. In either case it does nothing, and the playbook starts again the longer way.
    """
    if caller != "playbook-first-try":
        _start(action, store, goal, role, caller)
    elif not action._task.when:
        with contextlib.suppress(InventoryError, InvalidValue):
            _start(action, store, goal, role, caller)


def _start(action: ControllerAction, store: Store, goal: Goal, role: str, caller: Caller) -> None:
    task, task_vars = action._task, action.task_vars
    batch = frozenset(untagged(task_vars["ansible_play_batch"]))
    if goal == "retire" and not task_vars.get("ansible_limit"):
        raise InvalidValue("linkup.rdma.retire takes hosts out of service: name them with --limit.")
    if caller != "role" and "always" in task_vars.get("ansible_skip_tags", ()):
        raise InvalidValue("--skip-tags always would skip Linkup's locks and its report. Skip other tags instead.")
    if any(stage.has_batches for stage in ROLES.get(role, ())) and len(batch) < len(task_vars["ansible_play_hosts"]):
        why = "makes its own batches, with the subnet managers last, and must see all hosts of the play at once"
        raise InvalidValue(f"linkup.rdma.{role} {why}: remove serial from the play.")

    variables, play = task.get_variable_manager(), task.get_play()
    # Told the play's hosts, as the strategy does, Ansible does not work them out again for each host.
    play_hosts = list(task_vars["ansible_play_hosts_all"])
    entered: dict[str, Mapping[str, Any]] = {}

    def variables_of(host: Any) -> Mapping[str, Any]:
        own = variables.get_vars(play, host, task, _hosts=play_hosts, _hosts_all=play_hosts)
        entered[str(host.name)] = {} if caller == "playbook-first-try" else own.get("__stage_entered") or {}
        return cast(Mapping[str, Any], own)

    require_parsed(variables._inventory)
    inventory = load_inventory(variables._inventory, action._loader, variables_of)
    # A host for which the user's `when` is false is left out, as by --limit. One for which it failed is not.
    expected = frozenset(
        name
        for name, result in entered.items()
        if not role and not result.get("skipped") and (name in batch or result.get("failed"))
    )
    first_host = "" if caller == "role" else untagged(task_vars["inventory_hostname"])
    store.start(Start(inventory, goal, bool(task.check_mode), role, expected, first_host))
    for _, warning in store.first_time([("", warning) for warning in inventory.warnings]):
        Display().warning(warning)
