"""What Linkup says when something is wrong."""

from typing import NamedTuple

ERROR = "error"
WARNING = "warning"
INFO = "info"

WHOLE_HOST = "host"


class Finding(NamedTuple):
    """One fault. The subject is WHOLE_HOST or a part: a card's PCI address, a port such as mlx5_0/1, a kernel."""

    code: str
    subject: str
    seen: str
    wanted: str
    fix: str
    severity: str = ERROR

    def __str__(self) -> str:
        return f"{self.code} ({self.subject}): {self.seen}. Fix: {self.fix}"


class Refusal(Exception):
    """Stops the work at hand with a finding instead of a traceback."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class InvalidValue(ValueError):
    """A value that the user gave cannot be used. The message says why, and how to fix it."""
