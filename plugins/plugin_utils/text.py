"""Small helpers for text that people read."""

from collections.abc import Sequence


def name_some(names: Sequence[str], most: int = 3) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) <= most + 1:
        return ", ".join(unique)
    return f"{', '.join(unique[:most])} and {len(unique) - most} more"


def printable(text: str) -> str:
    """Spells out control characters, so that text from a host cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
