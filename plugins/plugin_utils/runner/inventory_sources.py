"""Opens inventory sources outside a playbook, with Ansible's own parser and configuration."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import get_file_vault_secret
from ansible.plugins.loader import init_plugin_loader
from ansible.vars.manager import VariableManager

from ...module_utils.base.finding import InvalidValue
from ..core.inventory import Inventory
from ..core.text import in_name_order
from .inventory import is_enabled, load_inventory
from .parsed import require_parsed


class Sources(NamedTuple):
    inventory_manager: Any
    loader: Any
    variables: Any

    @property
    def hosts(self) -> dict[str, Any]:
        return {str(name): host for name, host in self.inventory_manager.hosts.items()}

    @property
    def groups(self) -> dict[str, list[str]]:
        groups = self.inventory_manager.get_groups_dict()
        return {str(group): in_name_order(map(str, names)) for group, names in groups.items()}

    @property
    def children(self) -> dict[str, list[str]]:
        groups = self.inventory_manager.groups
        return {str(name): [str(child.name) for child in group.child_groups] for name, group in groups.items()}

    @property
    def addresses(self) -> dict[str, str]:
        return {name: str(host.vars.get("ansible_host", "")) for name, host in self.hosts.items()}

    def limited_to(self, pattern: str | None) -> list[Any]:
        """Raises InvalidValue for a pattern that Ansible cannot read."""
        try:
            self.inventory_manager.subset(pattern)
            return list(self.inventory_manager.get_hosts("all"))
        except AnsibleError as error:
            raise InvalidValue(error.message) from error

    def variables_of(self, host: Any) -> dict[str, Any]:
        return dict(self.variables.get_vars(host=host))

    def is_enabled(self, host: Any) -> bool:
        try:
            return is_enabled(str(host.name), self.loader, self.variables_of(host))
        except AnsibleError as error:
            raise InvalidValue(str(error)) from error

    def validated(self) -> Inventory:
        """Raises InvalidValue or InventoryError."""
        try:
            return load_inventory(self.inventory_manager, self.loader, self.variables_of)
        except AnsibleError as error:
            raise InvalidValue(
                f"Ansible cannot read the inventory's variables: {_with_place_and_fix(error)}"
            ) from error


def _with_place_and_fix(error: Exception) -> str:
    # From ansible-core 2.19 on, only the error behind this one has the file and line. Any other `obj` may be a secret.
    place = getattr(error.__context__, "obj", None)
    if hasattr(place, "line_num"):
        return f"{place}: {error}"
    if "no vault secrets" in str(error):
        return f"{error} Name the password's file in ANSIBLE_VAULT_PASSWORD_FILE."
    return str(error)


def open_sources(sources: Sequence[str]) -> Sources:
    """Raises InventoryError for a source that cannot be parsed."""
    _init_plugins()
    loader = DataLoader()
    loader.set_vault_secrets(_vault_secrets(loader))
    inventory_manager = InventoryManager(
        loader, [source if "," in source else str(Path(source).absolute()) for source in sources]
    )
    require_parsed(inventory_manager)
    return Sources(inventory_manager, loader, VariableManager(loader, inventory_manager))


@functools.cache
def _init_plugins() -> None:
    init_plugin_loader()
    # Ansible now does the importing here, and fails on a collection that it did not load itself.
    importlib.reload(sys.modules[__name__.partition(".plugins.")[0]])


def _vault_secrets(loader: Any) -> list[tuple[str, Any]]:
    """From ANSIBLE_VAULT_PASSWORD_FILE, ANSIBLE_VAULT_IDENTITY_LIST or their keys in ansible.cfg."""
    # As in Ansible, a label ends at the first @. A path may have one too, as a domain user's home directory does.
    identities = [each.split("@", 1) if "@" in each else ["", each] for each in constants.DEFAULT_VAULT_IDENTITY_LIST]
    secrets = []
    for label, path in [*identities, ["", constants.DEFAULT_VAULT_PASSWORD_FILE]]:
        if path and path not in ("prompt", "prompt_ask_vault_pass"):
            secret = get_file_vault_secret(filename=path, vault_id=label or None, loader=loader)
            secret.load()
            secrets.append((label or constants.DEFAULT_VAULT_IDENTITY, secret))
    # Inline vault values look their secrets up here from ansible-core 2.19 on.
    with contextlib.suppress(ImportError):
        from ansible.parsing.vault import VaultSecretsContext

        if VaultSecretsContext.current(optional=True) is None:
            VaultSecretsContext.initialize(VaultSecretsContext(secrets))
    return secrets
