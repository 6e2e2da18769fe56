"""Finds links whose error counters grow. Other monitors share the counters, so Linkup never clears them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from .....module_utils.base.finding import ERROR, INFO, WARNING, Finding
from ..dumps.counters import CEILINGS
from ..model import SWITCH, End, Fabric, Link, Problem, Sample

_DOWNED = "LinkDownedCounter"
_PHYSICAL_FAULTS = ("LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors")
# One reboot takes a host's link down up to this many times.
_DOWNS_OF_A_REBOOT = 2
# A value from an unknown time that is worth a note.
_NOTABLE = {"SymbolErrorCounter": 1000, "PortRcvErrors": 1000}
_NOTABLE_OTHERWISE = 10
_SEVERITIES = (ERROR, WARNING, INFO)

_GROWS = "clean and reseat both ends of the cable, or replace it"
_IS_FULL = "clear this port's counters with perfquery -R, and compare two new samples"
_IS_HIGH = "take a second sample, and give both to linkup fabric"


def unstable_links(fabric: Fabric, baseline: Sample | None) -> Iterator[Problem]:
    samples = [*filter(None, [baseline]), *fabric.samples]
    found: dict[Link | End, list[tuple[str, str, str]]] = defaultdict(list)
    for end, keys in _counted_ports(fabric).items():
        for name in CEILINGS:
            values = [value for sample in samples if (value := _value(sample, samples, keys, end, name)) is not None]
            if verdict := _check(end, name, values, is_current=any(key in samples[-1].counters for key in keys)):
                found[end.link or end].append(verdict)
    for place, verdicts in found.items():
        severity, _, fix = min(verdicts, key=lambda verdict: _SEVERITIES.index(verdict[0]))
        seen = "; ".join(text for _, text, _ in verdicts)
        ends = [place.a, place.b] if isinstance(place, Link) else [place]
        if isinstance(place, Link):
            seen = f"{place} has errors: {seen}"
        yield Problem(
            Finding("link-unstable", str(place), seen, "error counters that do not grow", fix, severity), ends
        )


def _counted_ports(fabric: Fabric) -> dict[End, set[tuple[int, int]]]:
    """Each port that has an error, with its keys in the samples."""
    keys = {key for sample in fabric.samples for key, counters in sample.counters.items() if any(counters.values())}
    nodes = {guid: node for node in fabric.nodes.values() for guid in node.port_guids.values()} if keys else {}
    ports: dict[End, set[tuple[int, int]]] = defaultdict(set)
    for guid, port in sorted(keys):
        node = fabric.lids.get(-guid) if guid < 0 else nodes.get(guid) or fabric.nodes.get(guid)
        if node and port and End(node, port) not in fabric.aggregation_ports:
            ports[End(node, port)].update({(guid, port), End(node, port).key})
    return ports


def _value(sample: Sample, samples: Sequence[Sample], keys: set[tuple[int, int]], end: End, name: str) -> int | None:
    """None if the sample does not tell."""
    for counters in (sample.counters[key] for key in keys if key in sample.counters):
        return counters.get(name, 0 if sample.nodes_checked else None)
    guid, last = end.node.guid, samples[-1]
    if end.node.kind != SWITCH:
        # An adapter that this sample did not reach may have come back with old errors.
        return 0 if sample.nodes_checked >= max(last.nodes_checked, 1) else None
    if guid in sample.totals:
        return 0 if sample.nodes_checked else None
    # ibqueryerrors skips a switch whose totals are clean, and some switches leave a counter out of their totals.
    in_totals = name in last.totals.get(guid, [name])
    return 0 if in_totals and sample.nodes_checked >= max(0.9 * last.nodes_checked, 1) else None


def _check(end: End, name: str, values: Sequence[int], *, is_current: bool) -> tuple[str, str, str] | None:
    """The severity, the text and the fix. A value that falls was cleared, which shows no growth."""
    if growth := sum(max(later - earlier, 0) for earlier, later in pairwise(values)):
        is_host_link = not (end.link and end.link.joins_switches)
        if name == _DOWNED and is_host_link and growth <= _DOWNS_OF_A_REBOOT:
            return INFO, f"{name} of {end} grew by {growth}", f"unless the host was rebooted, {_GROWS}"
        return ERROR if name in _PHYSICAL_FAULTS else WARNING, f"{name} of {end} grew by {growth:,}", _GROWS
    if values and values[-1] == CEILINGS[name]:
        return WARNING, f"{name} of {end} is at its ceiling of {values[-1]:,}, so its growth cannot be seen", _IS_FULL
    if is_current and len(values) == 1 and values[0] >= _NOTABLE.get(name, _NOTABLE_OTHERWISE):
        return INFO, f"{name} of {end} is {values[0]:,}, from an unknown time", _IS_HIGH
    return None
