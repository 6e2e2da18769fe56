"""What the import has to say about a file."""

from dataclasses import dataclass, field


@dataclass
class ParserWarnings:
    """`keys_differ`: the variables will not give every port the keys that opensm gives it from this file.
    `syntax_errors` are the reasons for which opensm drops it."""

    lines: list[tuple[int, str]] = field(default_factory=list)
    keys_differ: bool = False
    syntax_errors: list[str] = field(default_factory=list)
    surely_dropped: bool = False

    def warn(self, line: int, text: str) -> None:
        """opensm accepts this, and does something that its author is unlikely to have meant."""
        self.lines.append((line, f"warning: {text}"))

    def rejected(self, line: int, text: str, *, surely: bool = True) -> None:
        self.surely_dropped |= surely
        self.keys_differ = True
        self.syntax_errors.append(f"line {line}: {text}")
        effect = "opensm drops the whole file for this, and opens the fabric; the variables hold what was meant"
        self.lines.append((line, f"error: {text}: {effect}"))

    def not_carried(self, line: int, text: str, *, changes_keys: bool = False) -> None:
        self.keys_differ |= changes_keys
        self.lines.append((line, f"not carried over: {text}"))
