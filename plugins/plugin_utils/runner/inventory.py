"""Asks Ansible for each host's variables, so that the playbooks and the command read an inventory alike."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.template import Templar

from ..core.inventory import Inventory, InventoryError
from ..core.text import in_name_order
from ..engine.planning import with_loaded_files
from ..engine.validation import ENABLED, Validator
from ..registry import SUBJECTS


def load_inventory(manager: Any, loader: Any, variables_of: Callable[[Any], Mapping[str, Any]]) -> Inventory:
    """Takes Ansible's InventoryManager and DataLoader. Raises InventoryError with every mistake at once."""
    validator = Validator()
    hosts = {}
    directories = []
    for name, host in manager.hosts.items():
        variables = variables_of(host)
        directories.append(Path(variables.get("inventory_dir") or ".").absolute())
        render = functools.partial(_render, loader, variables)
        hosts[str(name)] = validator.settings(str(name), variables, render, directories[-1])
    if validator.mistakes:
        raise InventoryError(validator.mistakes)

    # Each kind of source lists hosts in an order of its own, which must not decide who is a canary.
    groups = {str(group): in_name_order(map(str, names)) for group, names in manager.get_groups_dict().items()}
    hosts = {name: hosts[name] for name in in_name_order(hosts)}
    inventory = Inventory(
        hosts, groups, directories[0] if directories else Path.cwd(), tuple(sorted(validator.ignored))
    )
    mistakes = [mistake for subject in SUBJECTS for check in subject.checks for mistake in check(inventory)]
    if mistakes:
        raise InventoryError(mistakes)
    return with_loaded_files(inventory)


def is_enabled(name: str, loader: Any, variables: Mapping[str, Any]) -> bool:
    """For the commands that must work whatever else is wrong with the inventory. Raises InventoryError."""
    validator = Validator()
    alone = {ENABLED: variables.get(ENABLED)}
    settings = validator.settings(name, alone, functools.partial(_render, loader, variables), Path())
    if validator.mistakes:
        raise InventoryError(validator.mistakes)
    return settings.enabled


def _render(loader: Any, variables: Mapping[str, Any], value: Any) -> Any:
    return Templar(loader=loader, variables=variables).template(value)
