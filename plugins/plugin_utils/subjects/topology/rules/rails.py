"""Finds host cables that break a rail design, in which each leaf serves the same card of all its hosts."""

from collections.abc import Collection, Iterator

from .....module_utils.base.finding import INFO, WARNING, Finding
from ....core.text import in_name_order
from ..layout import Layout, Slot, leaf_of, majority
from ..model import WHOLE_FABRIC, End, Fabric, Node, Problem, cable, count, quote_some

# Port numbers are compared only if this share of the hosts has one number on all its leaves.
_SAME_PORT_SHARE = 0.8

Case = tuple[str, list[End]]


def rail_problems(fabric: Fabric, layout: Layout, explained: Collection[End]) -> Iterator[Problem]:
    """`explained` are the ports that a plan or a baseline has already reported."""
    if not layout.rails:
        return
    all_rails = set(layout.rails.values())
    hosts = [host for host in in_name_order(layout.hosts) if _is_on_rails(layout, host)]
    same_port = sum(len({_peer(end).port for end in layout.hosts[host].values()}) == 1 for host in hosts)
    usual_slots = majority(frozenset(layout.hosts[host]) for host in hosts) or frozenset()
    misplaced: list[Case] = []
    missing: list[Case] = []
    moved: list[Case] = []
    for host in hosts:
        ports, group = layout.hosts[host], layout.group_of(host)
        if any(end in explained for end in ports.values()):
            continue
        wrong = {slot: end for slot, end in ports.items() if layout.rails.get(leaf_of(end), slot) != slot}
        crossed = _crossed(layout, wrong)
        if crossed:
            yield _crossing(layout, host, crossed)
        number = (
            majority(_peer(end).port for end in ports.values()) if same_port >= _SAME_PORT_SHARE * len(hosts) else 0
        )
        for slot, end in ports.items():
            peer, link = _peer(end), cable(end, _peer(end))
            if slot in crossed or slot not in all_rails:
                continue
            if slot in wrong:
                misplaced.append((f"{link} is on the rail of {_rail(layout, peer.node)}", [end, peer]))
            elif peer.node not in group:
                misplaced.append((f"{link} is on another leaf than that of the host's neighbours", [end, peer]))
            elif number and peer.port != number:
                moved.append((f"{link}, where the host's other rails use port {number}", [end, peer]))
        if not fabric.is_partial and ports.keys() < usual_slots:
            lacking = sorted(usual_slots - ports.keys(), key=str)
            missing += [case for slot in lacking if _is_new(case := _missing(layout, host, slot, number), explained)]
    fix = "move these cables, unless they are so by design"
    yield from _grouped(misplaced, "off their rail", fix, WARNING)
    yield from _grouped(
        missing, "missing from the rails", "connect these cables, unless the design lacks them", WARNING
    )
    yield from _grouped(moved, "on an unusual port", "nothing, unless you keep the port numbers regular", INFO)


def _is_on_rails(layout: Layout, host: str) -> bool:
    """Whether it has most of its neighbours' rails. A management or storage host may use any free port."""
    ports = layout.hosts[host]
    return len(ports) > 1 and 2 * len(ports) > max(len(layout.groups[leaf_of(end)]) for end in ports.values())


def _crossed(layout: Layout, wrong: dict[Slot, End]) -> dict[Slot, End]:
    """The cables that only have to change places with each other."""
    crossed = dict(wrong)
    while True:
        taken = {layout.rails[leaf_of(end)] for end in crossed.values()}
        kept = {slot: end for slot, end in crossed.items() if slot in taken and layout.rails[leaf_of(end)] in crossed}
        if len(kept) == len(crossed):
            return kept
        crossed = kept


def _crossing(layout: Layout, host: str, crossed: dict[Slot, End]) -> Problem:
    ends = sorted(crossed.values(), key=str)
    seen = "; ".join(f"{end} is cabled to {_peer(end)}, on the rail of {_rail(layout, leaf_of(end))}" for end in ends)
    targets = {end: crossed[layout.rails[leaf_of(end)]] for end in ends}
    moves = [f"move the cable of {_peer(end)} from {end} to {targets[end]}" for end in ends]
    fix = f"swap the cables of {ends[0]} and {ends[1]}" if len(ends) == 2 else "; ".join(moves)
    wanted = "; ".join(cable(targets[end], _peer(end)) for end in ends)
    return Problem(Finding("rail-crossed", host, seen, wanted, fix), [*ends, *map(_peer, ends)])


def _missing(layout: Layout, host: str, slot: Slot, number: int | None) -> Case:
    text = f"{host} has no link on {layout.slot_names[slot]}"
    leaf = next((leaf for leaf in layout.group_of(host) if layout.rails.get(leaf) == slot), None)
    if leaf and number and number not in leaf.links:
        return f"{text}, probably to {End(leaf, number)}", [End(leaf, number)]
    return (f"{text}, probably to {leaf.name}" if leaf else text), []


def _is_new(case: Case, explained: Collection[End]) -> bool:
    return not any(end in explained for end in case[1])


def _grouped(cases: list[Case], what: str, fix: str, severity: str) -> Iterator[Problem]:
    if cases:
        items = [text for text, _ in cases]
        seen = f"{count(len(items), 'host cable')} {what}: {quote_some(items)}"
        finding = Finding("fabric-irregular", WHOLE_FABRIC, seen, "hosts that are cabled alike", fix, severity)
        yield Problem(finding, [end for _, ends in cases for end in ends], items)


def _peer(end: End) -> End:
    return end.peer or end


def _rail(layout: Layout, leaf: Node) -> str:
    return layout.slot_names[layout.rails[leaf]]
