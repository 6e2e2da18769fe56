"""Reads the errors that opensm has logged since a change began. It flushes its log after each."""

import os
import re
from typing import List, Mapping

from ...base.secret import hide_keys
from . import layouts

TAIL_BYTES = 2**20
LONGEST_ERROR = 300


class Log:
    def __init__(self, layout: layouts.Layout, settings: Mapping[str, str], guid: str) -> None:
        # Debian's unit names the log on the command line, which wins.
        named = layout.instances != layouts.TEMPLATE_UNIT and "log_file" in settings
        self.path = settings["log_file"] if named else layouts.log_file(guid)
        self._start = self._size()

    def errors(self) -> List[str]:
        """The distinct errors, oldest first."""
        size = self._size()
        if not size:
            return []
        with open(self.path, "rb") as file:
            # opensm empties a log that has reached its cap.
            file.seek(max(self._start if size >= self._start else 0, size - TAIL_BYTES))
            lines = re.findall(r" 0x01 -> (?:\w+: )?(.*)", file.read(TAIL_BYTES).decode("ascii", "replace"))
        return list(dict.fromkeys(hide_keys(line[:LONGEST_ERROR]) for line in lines))

    def quote(self) -> str:
        errors = self.errors()[-3:]
        return f" (its log says: {'; '.join(errors)})" if errors else ""

    def _size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0
