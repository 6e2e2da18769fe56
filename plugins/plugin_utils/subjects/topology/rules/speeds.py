"""Finds links that run below what both ends can do. A link to a slower device is no fault."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .....module_utils.base.finding import ERROR, WARNING, Finding
from ..layout import Layout
from ..model import SWITCH, WHOLE_FABRIC, End, Fabric, Link, Node, Problem, count, quote_some
from ..naming import card_number
from ..rates import Rate, least_gbps

# More links than this at one low rate have a common cause, and are one finding.
_MOST_SINGLY = 8
# Without device IDs, a slower link is suspect only if at most one in this many is like it.
_RARITY = 10

Kind = tuple[tuple[str, int], ...]


class _Verdict(NamedTuple):
    wanted: str
    reason: str
    severity: str


def slow_links(fabric: Fabric, layout: Layout, earlier: Mapping[Link, float]) -> Iterator[Problem]:
    """`earlier` has the links' rates in the baseline, in Gb/s."""
    similar = _SimilarLinks(fabric, layout)
    found: dict[tuple[Rate, _Verdict], list[Link]] = defaultdict(list)
    for link in fabric.links:
        if link.rate and (verdict := similar.check(link, link.rate, earlier.get(link, 0))):
            found[link.rate, verdict].append(link)
    for (rate, verdict), links in found.items():
        for some in [links] if len(links) > _MOST_SINGLY else [[link] for link in links]:
            yield _problem(some, rate, verdict)


def inactive_links(fabric: Fabric) -> Iterator[Problem]:
    if links := [link for link in fabric.links if not link.is_active]:
        items = list(map(str, links))
        seen = f"no SM has activated {count(len(links), 'link')}: {quote_some(items)}"
        fix = "start a subnet manager, or read the master's log"
        finding = Finding("port-not-activated", WHOLE_FABRIC, seen, "active links", fix, WARNING)
        yield Problem(finding, [end for link in links for end in (link.a, link.b)], items)


def _problem(links: list[Link], rate: Rate, verdict: _Verdict) -> Problem:
    items, ends = list(map(str, links)), [end for link in links for end in (link.a, link.b)]
    if len(links) > 1:
        seen = f"{len(links):,} links run at {rate}, {verdict.reason}: {quote_some(items)}"
        fix = "check the type of these cables, and the speeds that are enabled on the switches"
        return Problem(Finding("link-degraded", WHOLE_FABRIC, seen, verdict.wanted, fix, verdict.severity), ends, items)
    seen = f"{items[0]} runs at {rate}, {verdict.reason}"
    fix = "reseat the two boards" if links[0].is_internal else "clean and reseat both ends of the cable, or replace it"
    return Problem(Finding("link-degraded", items[0], seen, verdict.wanted, fix, verdict.severity), ends)


class _SimilarLinks:
    """Links are similar if they join the same kinds of device."""

    def __init__(self, fabric: Fabric, layout: Layout) -> None:
        self._hosts = layout.hosts
        self._rates: dict[Kind, Counter[Rate]] = defaultdict(Counter)
        self._rates_by_card: dict[tuple[Kind, int | None], Counter[Rate]] = defaultdict(Counter)
        self._best: dict[Node, Rate] = {}
        self._kinds = {link: _kind(link) for link in fabric.links}
        for link, kind in self._kinds.items():
            if link.rate:
                self._rates[kind][link.rate] += 1
                if not link.joins_switches:
                    self._rates_by_card[kind, card_number(_adapter_end(link).node.device)][link.rate] += 1
        self._usual = {kind: _most_common(rates) for kind, rates in self._rates.items()}
        for switch in fabric.of_kind(SWITCH):
            if rates := {link.rate for link in switch.links.values() if link.rate}:
                self._best[switch] = max(rates, key=lambda rate: rate.order)

    def check(self, link: Link, rate: Rate, earlier_gbps: float) -> _Verdict | None:
        kind = self._kinds[link]
        usual, alike = self._usual[kind], self._rates[kind][rate]
        is_odd = usual.order > rate.order and self._rates[kind][usual] > alike
        if earlier_gbps > rate.gbps:
            return _Verdict(f"{earlier_gbps:g} Gb/s", f"and ran at {earlier_gbps:g} Gb/s in the baseline", ERROR)
        if rate.width == 1 and rate.speed != "XDR":
            return _Verdict("all lanes of the cable", "on a single lane", ERROR)
        if link.could_be:
            # Where all similar links are as slow, the cables or a setting may be meant so.
            return _Verdict(str(link.could_be), f"and both ends support {link.could_be}", ERROR if is_odd else WARNING)
        if rate.gbps < (least := least_gbps(link.a.node.device_id, link.b.node.device_id)):
            severity = WARNING if rate == usual and alike > 1 else ERROR
            return _Verdict(f"at least {least:g} Gb/s", f"and both devices can do {least:g} Gb/s", severity)
        if _is_split(link, rate):
            return None
        if link.joins_switches:
            both = min(self._best[link.a.node], self._best[link.b.node], key=lambda each: each.order)
            if both.order > rate.order:
                return _Verdict(str(both), f"and both switches run other links at {both}", ERROR if is_odd else WARNING)
            return None
        return self._check_host_link(link, rate, usual) if is_odd else None

    def _check_host_link(self, link: Link, rate: Rate, usual: Rate) -> _Verdict | None:
        """One device ID covers cards of several speeds, so this needs the evidence of the hosts around."""
        kind, adapter = self._kinds[link], _adapter_end(link)
        switch = (adapter.peer or adapter).node
        if self._best.get(switch, rate).order <= rate.order:
            return None
        same_card = self._rates_by_card[kind, card_number(adapter.node.device)]
        ports = self._hosts.get(adapter.node.host or "", {}).values()
        own = [each.rate for end in ports if (each := end.link) and each is not link and self._kinds[each] == kind]
        is_common = self._rates[kind][rate] * _RARITY > self._rates[kind].total()
        if (own and usual not in own) or (_most_common(same_card) == rate and same_card[rate] > 1):
            return None
        if own and adapter.node.device_id and same_card[usual] > same_card[rate]:
            return _Verdict(str(usual), f"and the same cards of this and other hosts run at {usual}", ERROR)
        may_be_older = not adapter.node.device_id and rate.speed != usual.speed
        if is_common and (may_be_older or self._rates[kind][rate] > 1):
            return None
        reason = f"and most similar links run at {usual}; it is probably degraded, unless the card is a slower model"
        return _Verdict(str(usual), reason, WARNING)


def _kind(link: Link) -> Kind:
    one, other = (link.a.node.kind, link.a.node.device_id), (link.b.node.kind, link.b.node.device_id)
    return (one, other) if one <= other else (other, one)


def _adapter_end(link: Link) -> End:
    return link.b if link.a.node.kind == SWITCH else link.a


def _most_common(rates: Counter[Rate]) -> Rate:
    return max(rates, key=lambda rate: (rates[rate], rate.order))


def _is_split(link: Link, rate: Rate) -> bool:
    """Whether it is one half of a split port: the other half, with the next number, has two lanes too."""
    switch_ends = (end for end in (link.a, link.b) if end.node.kind == SWITCH) if rate.width == 2 else ()
    halves = (End(end.node, end.port + 1 if end.port % 2 else end.port - 1) for end in switch_ends)
    # Nothing need be plugged into the other half, on a switch that has split ports.
    return any(half.link.rate == rate if half.link else _has_split_pair(half.node, rate) for half in halves)


def _has_split_pair(switch: Node, rate: Rate) -> bool:
    narrow = {port for port, link in switch.links.items() if link.rate == rate}
    return any(port % 2 and port + 1 in narrow for port in narrow)
