"""Reads and replaces the files that Linkup manages on a host."""

import os
from typing import NamedTuple, Optional, Union

from .operations import REMOVE, WRITE, Change

STATE_DIRECTORY = "/var/lib/linkup"
MANAGED = "# Written by Linkup (linkup.rdma). Changes made here are overwritten."


class FileChange(NamedTuple):
    """None stands for a file that is absent."""

    path: str
    before: Optional[str]
    after: Optional[str]

    def as_change(self) -> Change:
        action = REMOVE if self.after is None else WRITE
        return Change(action, self.path, f"{action} {self.path}")


def read_text(path: str) -> Optional[str]:
    """The file's text with its line ends as they are, or None if there is no such file."""
    try:
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return None


def replace_file(path: str, content: Union[str, bytes], mode: int = 0o644) -> None:
    """Whoever reads the file sees the old content or the new, also after a power cut."""
    import tempfile  # Slow to import, and the probe only reads.

    directory = os.path.dirname(path)
    os.makedirs(directory, mode=0o755, exist_ok=True)
    # Made beside its target, so that the rename is atomic and SELinux gives it that directory's label.
    descriptor, draft = tempfile.mkstemp(dir=directory, prefix=".linkup-")
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def apply_change(change: FileChange, mode: int = 0o644) -> None:
    if change.after is None:
        os.unlink(change.path)
    else:
        replace_file(change.path, change.after, mode)
