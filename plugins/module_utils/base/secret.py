"""Keys: a type that cannot be printed or stored by accident, and a filter for texts that may quote one."""

import re
from typing import Any, NoReturn

HIDDEN = "********"

# A key's name or opensm's -k, then its value, in YAML, JSON, Python, a command line, opensm.conf or a packet dump.
# P_Keys and Q_Keys are public.
_KEY_IN_TEXT = re.compile(
    r"""((?:\b(?![pq]_?key)\w+key|\w_seed)['"\\]*[ \t:=.]+['"\[\\]*|(?<![\w-])-k[ \t]*)"""
    r"""(?=[^\s,'"}\]]*[0-9])[^\s,'"}\]]+(?: [0-9a-f]+\b)*""",
    re.IGNORECASE,
)


class Secret:
    """Only `reveal` gives the text. JSON, YAML and pickle refuse it, and it prints as asterisks."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def reveal(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return HIDDEN

    def __bool__(self) -> bool:
        return bool(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __deepcopy__(self, memo: Any) -> "Secret":
        return self

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("a secret cannot be stored")


def hide_keys(text: str) -> str:
    return _KEY_IN_TEXT.sub(rf"\1{HIDDEN}", text)


def hide_numbers(text: str) -> str:
    """For a text that may quote a key without its name."""
    return re.sub(r"\b(?=\w*[0-9])\w{4,}", HIDDEN, hide_keys(text))
