"""Reports how a fabric's cables differ from a plan or a baseline. What was not seen is never called missing."""

from collections import defaultdict
from collections.abc import Iterator

from .....module_utils.base.finding import ERROR, WARNING, Finding
from ..model import SWITCH, WHOLE_FABRIC, End, Fabric, Node, Problem, cable, count, quote_some
from ..rules.silence import SILENT_FIX
from .matching import Matched
from .plan import CablingPlan
from .work_orders import Difference, differences

Cable = tuple[End, End]


def cabling_problems(fabric: Fabric, plan: CablingPlan, matched: Matched) -> Iterator[Problem]:
    unmet = {a: b for a, b, _ in matched.cables if a.peer != b}
    by_switch: dict[Node, list[Cable]] = defaultdict(list)
    by_host: dict[str | End, list[Cable]] = defaultdict(list)
    touched: set[End] = set()
    for difference in differences(unmet):
        touched.update(end for each in difference.actual for end in each)
        if difference.actual:
            yield _miswired(difference, plan.title)
            continue
        [(a, b)] = difference.planned
        if absent := [end for end in (a, b) if end.node in matched.absent and end.node.kind == SWITCH]:
            for end in absent:
                by_switch[end.node].append((end, b if end == a else a))
        else:
            far, near = sorted((a, b), key=lambda end: (end.node not in matched.absent, end.node.kind == SWITCH))
            by_host[far.node.host or far].append((far, near))
    for switch, cables in by_switch.items():
        yield from _absent_switch(fabric, switch, cables, matched, plan.title)
    for cables in by_host.values():
        yield from _missing(fabric, cables, matched, plan.title)
    if plan.complete:
        yield from _unexpected(fabric, matched, touched, plan.title)
    yield from _unchecked(matched, plan.title)


def _miswired(difference: Difference, title: str) -> Problem:
    ends = [end for each in (*difference.actual, *difference.planned) for end in each]
    subject = " and ".join(str(end) for _, end in difference.actual[:2])
    seen = f"the {'cable is' if len(difference.actual) == 1 else 'cables are'} {difference.seen}"
    return Problem(
        Finding("cable-miswired", subject, seen, f"{difference.wanted}, as in {title}", difference.work), ends
    )


def _absent_switch(
    fabric: Fabric, switch: Node, cables: list[Cable], matched: Matched, title: str
) -> Iterator[Problem]:
    """One finding stands for all of its cables."""
    visible = [(own, peer) for own, peer in cables if peer.node not in matched.absent]
    silent = [each for each in visible if each[1] in fabric.silent]
    empty = [each for each in visible if fabric.is_empty(each[1])]
    ends, wanted = [peer for _, peer in visible], f"a switch that answers, as in {title}"
    if items := [cable(*each) for each in silent]:
        seen = f"{switch.name} does not answer, so it and all behind it are left out. Its links are {quote_some(items)}"
        yield Problem(Finding("switch-unreachable", switch.name, seen, wanted, SILENT_FIX), ends, items)
    elif items := [cable(*each) for each in empty]:
        seen = f"{switch.name} is not on the fabric, and these cables have no link: {quote_some(items)}"
        fix = f"power {switch.name} on, or connect its cables"
        yield Problem(Finding("switch-unreachable", switch.name, seen, wanted, fix), ends, items)


def _missing(fabric: Fabric, cables: list[Cable], matched: Matched, title: str) -> Iterator[Problem]:
    """Takes one cable between switches, or the cables of one host."""
    subject = (cables[0][0].node.host if len(cables) > 1 else None) or cable(*cables[0])
    silent = [each for each in cables if not fabric.silent.isdisjoint(each)]
    empty = [
        each
        for each in cables
        if each not in silent and any(end.node not in matched.absent and fabric.is_empty(end) for end in each)
    ]
    if items := [cable(*each) for each in silent]:
        seen, ends = f"there is a link, but no answer, on {quote_some(items)}", [end for each in silent for end in each]
        fix = "restart or repair the device at the far end, or replace the cable"
        yield Problem(Finding("switch-unreachable", subject, seen, "a node that answers", fix, WARNING), ends, items)
    if items := [cable(*each) for each in empty]:
        seen, ends = f"there is no link on {quote_some(items)}", [end for each in empty for end in each]
        fix = ", and ".join(f"connect {a} to {b}" for a, b in empty) + "; if a cable is there, reseat or replace it"
        if host := empty[0][0].node.host:
            fix = f"check that {host} is on; then {fix}"
        yield Problem(Finding("cable-missing", subject, seen, f"a link, as in {title}", fix, ERROR), ends, items)


def _unexpected(fabric: Fabric, matched: Matched, touched: set[End], title: str) -> Iterator[Problem]:
    planned = touched | {end for a, b, _ in matched.cables for end in (a, b)}
    # A plan may be of the uplinks alone, or of the hosts alone, or of some switches.
    kinds = {a.node.kind == b.node.kind == SWITCH for a, b, _ in matched.cables}
    switches = {end.node for end in planned if end.node.kind == SWITCH}
    unreadable = {port.name.casefold() for each in matched.unreadable for port in (each.a, each.b)}
    links = [
        link
        for link in fabric.links
        if link.a not in planned and link.joins_switches in kinds and not link.is_internal
        if link.a.node in switches or link.b.node in switches
        if unreadable.isdisjoint((end.node.chassis or end.node.name).casefold() for end in (link.a, link.b))
    ]
    if items := list(map(str, links)):
        seen = f"{title} does not have {count(len(items), 'cable')}: {quote_some(items)}"
        subject, fix = items[0] if len(items) == 1 else WHOLE_FABRIC, f"remove them, or bring {title} up to date"
        finding = Finding("cable-unexpected", subject, seen, f"only the cables of {title}", fix, WARNING)
        yield Problem(finding, [end for link in links for end in (link.a, link.b)], items)


def _unchecked(matched: Matched, title: str) -> Iterator[Problem]:
    wanted = f"each cable of {title} checked"
    if items := [
        f"{each.place}: {each.a.name} {each.a.label}, {each.b.name} {each.b.label}" for each in matched.unreadable
    ]:
        seen = f"the ports of {count(len(items), 'cable')} in {title} cannot be read: {quote_some(items)}"
        fix = "write a switch's port as its number in ibnetdiscover, and a director's as L06/U2/P3"
        yield Problem(Finding("fabric-partial", WHOLE_FABRIC, seen, wanted, fix, WARNING), (), items)
    if items := [str(end.link) for end in matched.assumed]:
        seen = f"the host of {count(len(items), 'cable')} has no name, so it was not checked: {quote_some(items)}"
        fix = "name the adapters with -i or --node-name-map, or run rdma-ndd on the hosts"
        yield Problem(Finding("fabric-partial", WHOLE_FABRIC, seen, wanted, fix, WARNING), (), items)
