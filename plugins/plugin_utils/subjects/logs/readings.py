"""Rules about what a text shows more than once: a port's events, its link state and its counters."""

import itertools
import re
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, Finding
from . import verbs_codes as verbs
from .messages import Failure, Message, Pasted, by_port

KINDS = ("event", "link-reading", "counter-reading")

_COUNTER = re.compile(r"(\w+)(?: == |:\.*| |: )([0-9]{1,20})\b")
# In the spellings of sysfs and of the diagnostic tools. Waiting to send and congestion notices are no errors.
_LINK_ERRORS = {
    *("symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors", "local_link_integrity_errors"),
    *("SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors"),
    "LocalLinkIntegrityErrors",
}
_LOSSES = {"out_of_sequence", "packet_seq_err", "local_ack_timeout_err", "implied_nak_seq_err"}


def port_events(text: Pasted) -> Iterator[Failure]:
    for events in by_port(text.that_mean("event")):
        if fatal := [each for each in events if each.fields["event"] in verbs.DEVICE_FATAL]:
            yield text.failure(fatal[0], "card-fatal")
        changes = [each for each in events if each.fields["event"] in (*verbs.PORT_LOST, *verbs.PORT_BACK)]
        # Each process on the host reports the same event.
        runs = itertools.groupby(changes, lambda each: each.fields["event"] in verbs.PORT_LOST)
        losses = [next(run) for is_lost, run in runs if is_lost]
        if not losses:
            continue
        is_back = changes[-1].fields["event"] in verbs.PORT_BACK
        if len(losses) > 1:
            failure = text.failure(losses[0], "flapping", f"the port went down {len(losses)} times during the job")
            yield failure._replace(finding=failure.finding._replace(severity=ERROR))
        else:
            yield text.failure(losses[0], "one-loss" if is_back else "no-active-port")


def link_states(text: Pasted) -> Iterator[Failure]:
    for looks in by_port(text.that_mean("link-reading")):
        pairs = itertools.pairwise(looks)
        losses = [now for then, now in pairs if then.fields["physical"] == "LINK_UP" != now.fields["physical"]]
        if len(losses) > 1:
            yield text.failure(
                losses[0], "flapping", f"the link went down {len(losses)} times in {len(looks)} readings"
            )


def growing_counters(text: Pasted) -> Iterator[Failure]:
    """A count alone has no date, so only growth proves a fault."""
    names = {each.fields["guid"]: each.fields["name"] for each in text.every_clue if each.signature.clue == "node-name"}
    for readings in by_port(text.that_mean("counter-reading")):
        first, growth = readings[0], _growth(readings)
        node = first.fields.get("guid") or first.fields.get("lid", "")
        subject = first.port or f"{names.get(node, node)} port {first.fields['port']}"
        is_infiniband = any(port.name == subject and port.is_infiniband for port in text.host.survey.ports)
        if errors := _in_words(growth, _LINK_ERRORS):
            wanted, fix = "error counters that stand still", "clean, reseat or replace the cable"
            yield Failure(first.line, Finding("link-unstable", subject, errors, wanted, fix, WARNING))
        elif (losses := _in_words(growth, _LOSSES)) and not is_infiniband:
            fix = (
                "most likely PFC or ECN is off on a host or a switch; else a cable is bad. To tell which, run "
                "ethtool -S INTERFACE | grep -E 'pause|discard|crc' twice: CRC errors mean a cable"
            )
            yield Failure(first.line, Finding("roce-congestion", subject, losses, "no lost packets", fix, WARNING))


def _growth(readings: list[Message]) -> dict[str, int]:
    counts: dict[str, list[int]] = {}
    for reading in readings:
        for name, count in _COUNTER.findall(reading.fields["counters"]):
            counts.setdefault(name, []).append(int(count))
    return {name: series[-1] - series[0] for name, series in counts.items()}


def _in_words(growth: dict[str, int], names: set[str]) -> str:
    return ", ".join(f"{name} grew by {more}" for name, more in growth.items() if name in names and more > 0)
