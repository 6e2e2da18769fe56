"""The one comparison, for the plan, the rule and the module."""

from ...base.files import FileChange


def compare(path: str, present: str | None, value: str) -> FileChange | None:
    return None if present == f"{value}\n" else FileChange(path, present, f"{value}\n")
