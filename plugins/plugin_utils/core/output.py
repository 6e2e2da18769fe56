"""Writes a file whose name the user gave."""

import contextlib
import os
import re
import stat
from pathlib import Path

from ...module_utils.base.files import replace_file

_STREAMS = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}
_OPEN_FILE = re.compile(r"/(?:dev|proc/self)/fd/([0-9]{1,9})")


def write_output(path: Path, content: bytes, mode: int = 0o644) -> None:
    """The whole of it, or nothing. Raises OSError."""
    target = Path(os.path.expanduser(path))
    if descriptor := _OPEN_FILE.fullmatch(_STREAMS.get(str(target), str(target))):
        # The shell may have pointed it at a log, which must be neither replaced nor cut short.
        with open(int(descriptor[1]), "wb", closefd=False) as stream:
            stream.write(content)
        return
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(target.stat().st_mode):
            # Such as /dev/null or a pipe, which a rename would destroy.
            target.write_bytes(content)
            return
    replace_file(os.path.realpath(target), content, mode)
