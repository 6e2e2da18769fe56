"""Small helpers for text that people read."""

import re
from collections.abc import Iterable, Sequence


def in_name_order(names: Iterable[str]) -> list[str]:
    """node2 comes before node10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name))


def name_some(names: Sequence[str], most: int = 3) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) <= most + 1:
        return ", ".join(unique)
    return f"{', '.join(unique[:most])} and {len(unique) - most} more"


def printable(text: str) -> str:
    """Spells out control characters, so that text from a host cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
