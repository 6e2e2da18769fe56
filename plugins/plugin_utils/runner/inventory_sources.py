"""Opens inventory sources outside a playbook, with Ansible's own parser and configuration."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ansible import constants
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import get_file_vault_secret
from ansible.plugins.loader import init_plugin_loader
from ansible.vars.manager import VariableManager

from ..core.inventory import Inventory
from .inventory import is_enabled, load_inventory
from .parsed import require_parsed


class Sources(NamedTuple):
    manager: Any
    loader: Any
    variables: Any

    def variables_of(self, host: Any) -> dict[str, Any]:
        return dict(self.variables.get_vars(host=host))

    def is_enabled(self, host: Any) -> bool:
        return is_enabled(str(host.name), self.loader, self.variables_of(host))

    def validated(self) -> Inventory:
        return load_inventory(self.manager, self.loader, self.variables_of)


def open_sources(sources: Sequence[str]) -> Sources:
    """Raises InventoryError for a source that cannot be parsed."""
    _init_plugins()
    loader = DataLoader()
    loader.set_vault_secrets(_vault_secrets(loader))
    manager = InventoryManager(
        loader, [source if "," in source else str(Path(source).absolute()) for source in sources]
    )
    require_parsed(manager)
    return Sources(manager, loader, VariableManager(loader, manager))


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
