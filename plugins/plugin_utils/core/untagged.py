"""Ansible wraps values in classes of its own, which differ by release, and which pydantic and pickle refuse."""

from collections.abc import Mapping
from typing import Any

from ...module_utils.base.secret import Secret


def untagged(value: Any) -> Any:
    """The same value in built-in types only. A vaulted value is decrypted."""
    if value is None or isinstance(value, bool | Secret):
        return value
    if isinstance(value, Mapping):
        return {untagged(key): untagged(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [untagged(item) for item in value]
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    # str() keeps a subclass that overrides __str__, as Ansible's do.
    return str.__str__(str(value))
