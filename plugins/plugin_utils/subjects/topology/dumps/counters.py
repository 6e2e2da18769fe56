"""Reads the error counters from ibqueryerrors and perfquery."""

import re

from ..model import ADAPTER, SWITCH, Node, Sample
from .dump import HEX, NUMBER, Dump, Reader, StartsAnother

# The counters of a bad link, each with the value at which it stops. The others count traffic and congestion.
CEILINGS = {
    "SymbolErrorCounter": 65535,
    "PortRcvErrors": 65535,
    "LinkErrorRecoveryCounter": 255,
    "LinkDownedCounter": 255,
    "LocalLinkIntegrityErrors": 15,
    "ExcessiveBufferOverrunErrors": 15,
}

_HEADING = re.compile(rf'(Errors|Data Counters) for (?:0x({HEX}) )?"(.*)"')
_PORT = re.compile(rf"GUID 0x({HEX}) port (ALL|{NUMBER}):")
_COUNTER = re.compile(r"\[(\w+) == ([0-9]{1,20})\b[^]]*\]")
_SUMMARY = re.compile(r"## Summary: ([0-9]{1,9}) nodes checked")
_FAILURES = re.compile(r"## *([0-9]{1,9}) PMA query failures")
_FILTER = re.compile("## (?:Thresholds|Suppressed):(.*)")

_PERFQUERY_HEADING = re.compile(rf"# Port (?:extended )?counters: Lid ({NUMBER}) port ({NUMBER})")
_PERFQUERY_COUNTER = re.compile(r"(\w+):\.+([0-9]{1,20})$")
_ALL_PORTS = 255


class QueryErrorsReader(Reader):
    """ibqueryerrors exits with 0 even if it read nothing, so only a whole summary shows that a counter is zero."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._sample = self.dump.sample = Sample()
        self._node: Node | None = None
        self._description = ""
        self._has_ended = False
        self._lists_all = True

    def read(self, line: str) -> bool:
        heading, summary = _HEADING.match(line), _SUMMARY.match(line)
        if self._has_ended and (heading or summary):
            raise StartsAnother
        if heading:
            self._description = heading[3]
            self._node = self.fabric.node(int(heading[2], 16), SWITCH, heading[3]) if heading[2] else None
            if heading[1] != "Errors":
                self.fabric.nodes.clear()
                self.fabric.notes[:] = [f"{self.dump.source} has data counters, and no error counters"]
                self._lists_all = False
        elif port := _PORT.match(line):
            self._read_port(int(port[1], 16), port[2], line)
        elif summary:
            self._has_ended, self._sample.nodes_checked = True, int(summary[1])
        elif (failures := _FAILURES.match(line)) and int(failures[1]):
            self.fabric.notes.append(f"{self.dump.source}: ibqueryerrors could not read {failures[1]} counters")
            self._lists_all = False
        elif chosen := _FILTER.match(line):
            self._lists_all &= not any(name in chosen[1] for name in CEILINGS)
        else:
            return False
        return True

    def _read_port(self, guid: int, port: str, line: str) -> None:
        counters = {name: int(value) for name, value in _COUNTER.findall(line) if name in CEILINGS}
        if port == "ALL":
            self._sample.totals[guid] = list(counters)
            return
        if (guid, int(port)) in self._sample.counters:
            raise StartsAnother
        self._sample.counters[guid, int(port)] = counters
        node = self._node = self._node or self.fabric.node(guid, ADAPTER, self._description)
        if node.kind == ADAPTER:
            node.port_guids[int(port)] = guid

    def finish(self) -> Dump:
        if not self._has_ended and not self.fabric.notes:
            self.fabric.notes.append(f"{self.dump.source}: the output of ibqueryerrors was cut short")
        if not self._lists_all:
            self._sample.nodes_checked = 0
        return self.dump


class PerfQueryReader(Reader):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._sample = self.dump.sample = Sample()
        self._counters: dict[str, int] | None = None

    def read(self, line: str) -> bool:
        if heading := _PERFQUERY_HEADING.match(line):
            lid, port = int(heading[1]), int(heading[2])
            if (-lid, port) in self._sample.counters:
                raise StartsAnother
            self._counters = {}
            if port != _ALL_PORTS and lid:
                self._sample.counters[-lid, port] = self._counters
                # Only a switch's ports share a LID.
                is_switch = -lid in self.fabric.nodes or port > 2
                node = self.fabric.lids[lid] = self.fabric.node(-lid, ADAPTER, f"LID {lid}")
                node.kind = SWITCH if is_switch else ADAPTER
            return True
        counter = _PERFQUERY_COUNTER.match(line)
        if not counter or self._counters is None:
            return False
        if counter[1] in CEILINGS:
            self._counters[counter[1]] = int(counter[2])
        return True
