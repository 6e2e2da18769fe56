"""Asks Ansible for each host's variables, so that the playbooks and the command read an inventory alike."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from ..core.inventory import PREFIX, Inventory, InventoryError
from ..core.text import in_name_order
from ..engine.planning import with_loaded_files
from ..engine.validation import ENABLED, Validator
from ..registry import SUBJECTS
from .origins import Origins


def load_inventory(sources: Any, loader: Any, variables_of: Callable[[Any], Mapping[str, Any]]) -> Inventory:
    """Takes Ansible's InventoryManager and DataLoader. Raises InventoryError with all errors at once."""
    validator = Validator(AnsibleError)
    hosts = {}
    directories = []
    written: dict[str, dict[str, Any]] = {}
    for name, host in sources.hosts.items():
        variables = variables_of(host)
        directories.append(Path(variables.get("inventory_dir") or ".").absolute())
        written[str(name)] = {key: variables[key] for key in variables if str(key).lower().startswith(PREFIX)}
        render = functools.partial(_render, loader, variables)
        hosts[str(name)] = validator.settings(str(name), written[str(name)], render, directories[-1])
    if validator.invalid:
        raise InventoryError(validator.invalid, Origins(written).of)

    # Each kind of source lists hosts in an order of its own, which must not decide who is a canary.
    groups = {str(group): in_name_order(map(str, names)) for group, names in sources.get_groups_dict().items()}
    hosts = {name: hosts[name] for name in in_name_order(hosts)}
    inventory = Inventory(
        hosts, groups, directories[0] if directories else Path.cwd(), tuple(sorted(validator.ignored))
    )
    if invalid := [each for subject in SUBJECTS for check in subject.checks for each in check(inventory)]:
        raise InventoryError(invalid, Origins(written).of)
    return with_loaded_files(inventory)


def is_enabled(name: str, loader: Any, variables: Mapping[str, Any]) -> bool:
    """For the commands that must work whatever else is wrong with the inventory. Raises InventoryError."""
    validator = Validator(AnsibleError)
    alone = {ENABLED: variables.get(ENABLED)}
    settings = validator.settings(name, alone, functools.partial(_render, loader, variables), Path())
    if validator.invalid:
        raise InventoryError(validator.invalid, Origins({name: alone}).of)
    return settings.enabled


def _render(loader: Any, variables: Mapping[str, Any], value: Any) -> Any:
    return Templar(loader=loader, variables=variables).template(value)
