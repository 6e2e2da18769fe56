"""The warnings and errors from parsing a partitions.conf."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .....module_utils.base.finding import ERROR, WARNING

NOT_CARRIED = "not carried over"


class Message(NamedTuple):
    line: int
    level: str
    text: str


@dataclass
class ParserWarnings:
    """What the parser found. `syntax_errors` are the reasons why opensm drops the file.

    With `keys_differ`, the variables do not give every port the P_Keys that opensm gives it from this file.
    """

    lines: list[Message] = field(default_factory=list)
    keys_differ: bool = False
    syntax_errors: list[str] = field(default_factory=list)
    surely_dropped: bool = False

    def warn(self, line: int, text: str) -> None:
        """opensm accepts this, and does something that its author is unlikely to have meant."""
        self.lines.append(Message(line, WARNING, text))

    def rejected(self, line: int, text: str, *, surely: bool = True) -> None:
        self.surely_dropped |= surely
        self.keys_differ = True
        self.syntax_errors.append(f"line {line}: {text}")
        effect = "opensm drops the whole file for this, and opens the fabric; the variables hold what was meant"
        self.lines.append(Message(line, ERROR, f"{text}: {effect}"))

    def not_carried(self, line: int, text: str, *, changes_keys: bool = False) -> None:
        self.keys_differ |= changes_keys
        self.lines.append(Message(line, NOT_CARRIED, text))
