"""Checks that a RoCE test's packets kept their traffic class, from their echoes and both ports' priority counters."""

from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.subjects.probe.api import Echo
from ....module_utils.subjects.probe.paths import packet_loss
from .pairing import Place

# A test moves more than this in each direction. Jobs only add to the counters, so they cause no false finding.
_FEWEST_PACKETS = 20
# A network that is in use may drop one packet of a test.
_NOTABLE_LOSS = 2
_TRUST_DSCP = "set every switch port on this path to trust DSCP, and remove any policy there that marks it again"


class Side(NamedTuple):
    """One end of a test: the priority that its inventory gives RDMA, and how far its counters rose."""

    place: Place
    priority: int | None
    rise: Mapping[str, int]

    def missed_its_priority(self, way: str) -> bool:
        return self.rise.get(f"{way}_prio{self.priority}_packets", _FEWEST_PACKETS) < _FEWEST_PACKETS

    def busiest_priority(self, way: str) -> int:
        return max(range(8), key=lambda priority: self.rise.get(f"{way}_prio{priority}_packets", 0))


class Fault(NamedTuple):
    finding: Finding
    culprit: Place | None = None


def rise(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    """Without the counters that were reset in between."""
    return {name: count - before[name] for name, count in after.items() if count >= before.get(name, count + 1)}


def wrong_class(caller: Side, callee: Side, echo: Echo | None) -> Fault | None:
    """Follows the packets from the sender's card, through the switches, to the receiver's card."""
    there = (echo.dscp_out, echo.seen_there) if echo else (0, [])
    back = (echo.dscp_back, echo.seen_here) if echo else (0, [])
    for sender, receiver, (sent, arrived) in ((caller, callee, there), (callee, caller, back)):
        if sender.missed_its_priority("tx"):
            return _wrong_priority(sender, "tx", "sent")
        if sent and (others := [str(dscp) for dscp in arrived if dscp != sent]):
            seen = (
                f"packets that {sender.place} sent with DSCP {sent} reached {receiver.place} with {', '.join(others)}"
            )
            return Fault(Finding("roce-dscp-rewritten", "", seen, f"DSCP {sent} from end to end", _TRUST_DSCP))
        if receiver.priority == sender.priority and receiver.missed_its_priority("rx"):
            if echo:
                return _wrong_priority(receiver, "rx", "received")
            seen = (
                f"packets that {sender.place} sent on priority {sender.priority} "
                f"reached {receiver.place} on priority {receiver.busiest_priority('rx')}"
            )
            fix = f"{_TRUST_DSCP}. If they do, check that the receiver trusts DSCP"
            return Fault(Finding("roce-dscp-rewritten", "", seen, "one priority from end to end", fix))
    return None


def light_loss(caller: Side, callee: Side, echo: Echo | None) -> Finding | None:
    if echo is None or echo.lost < _NOTABLE_LOSS:
        return None
    return with_discards(packet_loss(echo), caller, callee)._replace(severity=WARNING)


def with_discards(loss: Finding, *sides: Side) -> Finding:
    """Names the card, if it and not the network dropped packets."""
    for side in sides:
        if discards := sum(count for name, count in side.rise.items() if "discard" in name):
            paused = any(count for name, count in side.rise.items() if name.startswith("tx") and name.endswith("pause"))
            fix = (
                f"turn PFC on for this priority on the switch port of {side.place}, and set cable in rdma_roce_qos"
                if paused
                else f"find what overloads {side.place}, or set rdma_roce_qos: lossless there and on the switches"
            )
            return loss._replace(seen=f"{loss.seen}, and the card of {side.place} discarded {discards}", fix=fix)
    return loss


def _wrong_priority(side: Side, way: str, verb: str) -> Fault:
    seen = f"the card {verb} the probe's packets on priority {side.busiest_priority(way)}"
    fix = "run provision, which sets DSCP trust and the map; if it stays, look for another program that sets them"
    return Fault(Finding("roce-wrong-priority", "", seen, f"priority {side.priority}", fix), side.place)
