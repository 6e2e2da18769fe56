"""Writes a file whose name the user gave."""

import contextlib
import os
import stat
from pathlib import Path

from ..module_utils.files import replace_file


def write_output(path: Path, content: bytes, mode: int = 0o644) -> None:
    """The whole of it, or nothing. Raises OSError."""
    target = Path(os.path.expanduser(path))
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(target.stat().st_mode):
            # Such as /dev/stdout or a pipe, which a rename would destroy.
            target.write_bytes(content)
            return
    replace_file(os.path.realpath(target), content, mode)
