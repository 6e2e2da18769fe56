"""Reads from opensm's log whether the last routing fell back to another engine."""

import re

from .....module_utils.base.finding import ERROR, WARNING, Finding
from ..model import WHOLE_FABRIC
from .dump import Dump, Reader

_EVENT = re.compile(
    r" -> .*?(?:\b([\w-]+): cannot build (?:lid matrices|fwd tables)|\b([\w-]+) tables configured on all switches"
    r"|(No routing engine able))"
)
_DEFAULT_ENGINE = "minhop"


class RoutingReader(Reader):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._failed: list[str] = []
        self._used: str | None = None
        self._has_ended = False

    def read(self, line: str) -> bool:
        event = _EVENT.search(line) if " -> " in line else None
        if not event:
            return False
        if self._has_ended or event[1] in self._failed:
            self._failed = []
        if event[1]:
            self._failed.append(event[1])
        self._used, self._has_ended = event[2], not event[1]
        return True

    def finish(self) -> Dump:
        if self._failed:
            wanted = self._failed[0]
            result = f"opensm has fallen back to {self._used}" if self._used else "the log shows no routing since"
            fix = f"{self.dump.source} says why: repair that cable or switch, or choose an engine that fits the fabric"
            severity = ERROR if self._used in (None, _DEFAULT_ENGINE) else WARNING
            seen = f"{wanted} cannot route this fabric, and {result}"
            finding = Finding("routing-fallback", WHOLE_FABRIC, seen, f"routes by {wanted}", fix, severity)
            self.fabric.other_findings.append(finding)
        return self.dump
