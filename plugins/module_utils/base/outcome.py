"""What a module did, or in check mode would do."""

from typing import Any, Dict, List, Optional

from .files import FileChange, apply_change
from .finding import ERROR, Finding
from .operations import Change
from .plain import plain


class Outcome:
    """Filled in as the work goes, so that a failure halfway still reports what had changed by then."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.changes: List[Change] = []
        self.diffs: List[Dict[str, str]] = []
        self.findings: List[Finding] = []
        self.values: Dict[str, Any] = {}

    @property
    def errors(self) -> List[Finding]:
        return [finding for finding in self.findings if finding.severity == ERROR]

    def changed(self, change: Change) -> None:
        self.changes.append(change)

    def returns(self, result: Any) -> None:
        """Takes the operation's result."""
        self.values.update(plain(result))

    def diff(self, title: str, before: Optional[str], after: Optional[str]) -> None:
        self.diffs.append(
            {"before_header": title, "after_header": title, "before": _lines(before), "after": _lines(after)}
        )

    def change_file(self, change: FileChange, mode: int = 0o644) -> None:
        if not self.check_mode:
            apply_change(change, mode)
        self.changed(change.as_change())
        self.diff(change.path, change.before, change.after)


def _lines(text: Optional[str]) -> str:
    return text.rstrip("\n") + "\n" if text else ""
