"""Finds the uplinks that break a fat tree's pattern. Fabrics can be irregular by design, so none is an error."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from .....module_utils.base.finding import WARNING, Finding
from ..cabling.work_orders import differences
from ..layout import components, majority
from ..model import SWITCH, WHOLE_FABRIC, End, Fabric, Node, Problem, cable, count, quote_some
from .silence import in_order

# The share of a block's switch pairs, and of its cables, that must follow a pattern for it to be one.
_PAIR_SHARE, _CABLE_SHARE = 0.6, 0.75

Uplink = tuple[End, End]
Pair = tuple[Node, Node]
Case = tuple[str, list[End]]


def uplink_problems(fabric: Fabric, explained: Collection[End]) -> Iterator[Problem]:
    """`explained` are the ports that a plan or a baseline has already reported."""
    if fabric.gaps:
        return
    missing: list[Case] = []
    misplaced: list[Case] = []
    for block in _blocks(fabric):
        block.check(missing, misplaced)
    reported = {end.node for end in explained}
    for cases, what, fix in (
        (missing, "missing from the usual pattern", "connect or replace these cables, unless the design lacks them"),
        (misplaced, "out of the usual pattern", "move these cables, unless they are so by design"),
    ):
        new = [case for case in cases if _is_new(case, explained, reported)]
        if items := [text for text, _ in new]:
            seen = f"uplinks are {what} in {count(len(items), 'place')}: {quote_some(items)}"
            finding = Finding("fabric-irregular", WHOLE_FABRIC, seen, "switches that are cabled alike", fix, WARNING)
            yield Problem(finding, [end for _, ends in new for end in ends if end.port], items)


def _is_new(case: Case, explained: Collection[End], reported: set[Node]) -> bool:
    if all(end.port for end in case[1]):
        return not any(end in explained for end in case[1])
    return not all(end.node in reported for end in case[1])


def _blocks(fabric: Fabric) -> Iterator["_Block"]:
    """Each set of switches on two neighbouring levels that are cabled to one another, such as a pod."""
    up: dict[Node, list[Uplink]] = defaultdict(list)
    down: dict[Node, set[Node]] = defaultdict(set)
    for link in fabric.links:
        lower, upper = (link.a, link.b) if link.a.node.level < link.b.node.level else (link.b, link.a)
        if lower.node.kind == SWITCH and upper.node.level == lower.node.level + 1 and not link.is_internal:
            up[lower.node].append((lower, upper))
            down[upper.node].add(lower.node)

    def next_to(item: tuple[Node, bool]) -> Iterable[tuple[Node, bool]]:
        node, is_lower = item
        return {(upper.node, False) for _, upper in up[node]} if is_lower else {(each, True) for each in down[node]}

    for part in components([(node, True) for node in up], next_to):
        # A director's cables go to any of its chips, so they show no pattern.
        if not any(node.chassis for node, _ in part):
            yield _Block(fabric, [uplink for node, is_lower in part if is_lower for uplink in up[node]])


class _Block:
    def __init__(self, fabric: Fabric, uplinks: list[Uplink]) -> None:
        self._fabric, self._uplinks = fabric, uplinks
        self._lowers = _sorted({lower.node for lower, _ in uplinks})
        self._uppers = _sorted({upper.node for _, upper in uplinks})
        self._cables = Counter((lower.node, upper.node) for lower, upper in uplinks)
        # By port number, the switch that this port of most switches leads to.
        self._upper_at = _usual_peers(uplinks)
        self._lower_at = _usual_peers((upper, lower) for lower, upper in uplinks)

    def check(self, missing: list[Case], misplaced: list[Case]) -> None:
        pairs = len(self._lowers) * len(self._uppers)
        [(usual, times)] = Counter(self._cables.values()).most_common(1)
        if pairs < 3 or times < _PAIR_SHARE * pairs:
            return
        wanted = {}
        for lower in self._lowers:
            own = {self._cables[lower, upper] for upper in self._uppers}
            # A switch that has the same number of cables to every spine is regular, even with fewer than the others.
            is_even = len(own) == 1 and len(self._uppers) > 2
            wanted.update({(lower, upper): min(own) if is_even else usual for upper in self._uppers})
        named = self._check_ports(wanted, missing, misplaced)
        for (lower, upper), number in wanted.items():
            have = self._cables[lower, upper]
            if have != number and (lower, upper) not in named and not self._may_be_hidden(lower, upper):
                text = f"{lower.name} has {count(have, 'cable')} to {upper.name}, where {number} is usual"
                (missing if have < number else misplaced).append((text, [End(lower, 0), End(upper, 0)]))

    def _check_ports(self, wanted: dict[Pair, int], missing: list[Case], misplaced: list[Case]) -> set[Pair]:
        """Names the ports, if their numbers follow a pattern too. Returns the pairs that it has reported."""
        regular = [uplink for uplink in self._uplinks if self._is_regular(*uplink)]
        if len(regular) < _CABLE_SHARE * len(self._uplinks) or len(self._lowers) < 3:
            return set()
        plan = dict(regular)
        used, have = {end for uplink in regular for end in uplink}, Counter((a.node, b.node) for a, b in regular)
        lower_ports, upper_ports = _ports_by_peer(self._upper_at), _ports_by_peer(self._lower_at)
        for (lower, upper), number in wanted.items():
            if have[lower, upper] < number:
                here, there = (
                    self._usable(lower, lower_ports[upper], used),
                    self._usable(upper, upper_ports[lower], used),
                )
                # With more free ports than cables, it is open which of them are meant.
                if len(here) == len(there) == number - have[lower, upper]:
                    plan.update(zip(here, there, strict=True))
        named: set[Pair] = set()
        for difference in differences({a: b for a, b in plan.items() if a.peer != b}):
            cables = [*difference.actual, *difference.planned]
            pairs = {pair for a, b in cables for pair in ((a.node, b.node), (b.node, a.node))}
            # Cables between the right switches on other ports work just as well, unless two have changed places.
            if len(difference.actual) < 2 and all(self._cables[pair] == wanted[pair] for pair in pairs & wanted.keys()):
                continue
            named |= pairs
            ends = [end for each in cables for end in each]
            if difference.actual:
                misplaced.append((f"{difference.seen} ({difference.work})", ends))
            else:
                missing.append((f"no link on {cable(*difference.planned[0])}", ends))
        return named

    def _is_regular(self, lower: End, upper: End) -> bool:
        usual_upper, usual_lower = self._upper_at.get(lower.port), self._lower_at.get(upper.port)
        return (
            bool(usual_upper or usual_lower) and usual_upper in (None, upper.node) and usual_lower in (None, lower.node)
        )

    def _usable(self, switch: Node, ports: list[int], used: set[End]) -> list[End]:
        ends = (End(switch, port) for port in ports)
        return [
            end
            for end in ends
            if end not in used and (end.link.joins_switches if end.link else self._fabric.is_empty(end))
        ]

    def _may_be_hidden(self, *switches: Node) -> bool:
        """A silent port on both switches may be the cable that seems to be missing."""
        silent = {end.node for end in self._fabric.silent}
        return silent.issuperset(switches)


def _usual_peers(links: Iterable[Uplink]) -> dict[int, Node]:
    peers: dict[int, list[Node]] = defaultdict(list)
    for own, peer in links:
        peers[own.port].append(peer.node)
    return {port: usual for port, nodes in peers.items() if (usual := majority(nodes))}


def _ports_by_peer(peer_at: dict[int, Node]) -> dict[Node, list[int]]:
    ports = defaultdict(list)
    for port, peer in sorted(peer_at.items()):
        ports[peer].append(port)
    return ports


def _sorted(switches: Iterable[Node]) -> list[Node]:
    return [end.node for end in in_order([End(switch, 0) for switch in switches])]
