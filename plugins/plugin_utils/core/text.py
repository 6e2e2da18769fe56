"""Small helpers for text that people read."""

import re
from collections.abc import Iterable, Sequence

from ...module_utils.base.plain import printable

__all__ = ["in_name_order", "name_some", "printable"]


def in_name_order(names: Iterable[str]) -> list[str]:
    """node2 comes before node10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name))


def name_some(names: Sequence[str], most: int = 3) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) <= most + 1:
        return ", ".join(unique)
    return f"{', '.join(unique[:most])} and {len(unique) - most} more"
