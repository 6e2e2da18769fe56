"""Sorts dumps by fabric, and makes one picture of each."""

import os
from collections.abc import Sequence

from ..model import ADAPTER, SWITCH, End, Fabric, Link, Node, count
from .dump import Dump

_AGGREGATION_DEVICE = 0xCF09


def fabrics_of(dumps: Sequence[Dump]) -> list[Fabric]:
    return [_merge(group) for group in _group(dumps)]


def guids_of(fabric: Fabric) -> set[int]:
    """The GUIDs that are on no other fabric. An adapter's own may be, through its second port."""
    return {node.guid for node in fabric.of_kind(SWITCH) if node.guid > 0} | _port_guids(fabric)


def _port_guids(fabric: Fabric) -> set[int]:
    return {guid for node in fabric.nodes.values() for guid in node.port_guids.values() if guid > 0}


def _group(dumps: Sequence[Dump]) -> list[list[Dump]]:
    if len(dumps) == 1:
        return [list(dumps)]
    groups: list[tuple[set[int], list[Dump]]] = []
    for dump in (dump for dump in dumps if dump.fabric.nodes and not dump.sample):
        guids = guids_of(dump.fabric)
        same = [group for group in groups if guids & group[0] and not _has_other_adapters(dump, group[1])]
        groups = [group for group in groups if group not in same]
        groups.append((guids.union(*(each for each, _ in same)), [*(d for _, each in same for d in each), dump]))
    rest: list[Dump] = []
    for dump in (dump for dump in dumps if dump.sample or not dump.fabric.nodes):
        guids = guids_of(dump.fabric)
        homes = _nearest(dump, [members for known, members in groups if not guids or guids & known])
        (homes[0] if len(homes) == 1 else rest).append(dump)
    order = {dump: at for at, dump in enumerate(dumps)}
    found = [sorted(members, key=order.__getitem__) for members in (*(each for _, each in groups), rest) if members]
    return sorted(found, key=lambda members: order[members[0]])


def _has_other_adapters(dump: Dump, members: Sequence[Dump]) -> bool:
    """Two whole dumps with no adapter in common are of two fabrics, even if a switch's GUID is on both."""
    own = _port_guids(dump.fabric) if dump.is_whole else set()
    others = (_port_guids(member.fabric) for member in members if own and member.is_whole)
    return any(theirs and own.isdisjoint(theirs) for theirs in others)


def _nearest(dump: Dump, groups: list[list[Dump]]) -> list[list[Dump]]:
    """Places a dump that has no GUID, such as a log or clean counters, by its file, its directory or its size."""
    for fits in (
        lambda other: dump.viewpoint and other.viewpoint == dump.viewpoint,
        lambda other: other.source == dump.source,
        lambda other: os.path.dirname(other.source) == os.path.dirname(dump.source),
        lambda other: dump.sample and dump.sample.nodes_checked == len(other.fabric.nodes),
    ):
        groups = [members for members in groups if any(map(fits, members))] or groups
    return groups


def _merge(dumps: list[Dump]) -> Fabric:
    """The last whole dump gives the links, and one with node GUIDs is preferred. The others add their details."""
    main = max(reversed(dumps), key=lambda dump: (dump.is_whole, not dump.sample, dump.has_node_guids))
    fabric, others = main.fabric, [dump for dump in dumps if dump is not main]
    ports = {end.key: end for link in fabric.links for end in (link.a, link.b)} if others else {}
    for dump in others:
        _add_details(main, dump, ports)
        fabric.notes += dump.fabric.notes
        fabric.other_findings += dump.fabric.other_findings
    fabric.samples = [dump.sample for dump in dumps if dump.sample]
    fabric.lids.pop(0, None)
    if not main.is_whole:
        lacking = [f"{dump.source} {dump.lacks}" for dump in dumps if dump.lacks]
        fabric.gaps = lacking or ["there is no output of ibnetdiscover or iblinkinfo, so no link is known"]
    # The timeouts of another run are about another moment, unless they were saved in a file of their own.
    timeouts = [route for dump in dumps if dump is main or _has_only_errors(dump) for route in dump.timeouts]
    _find_silent_ports(main, timeouts)
    _leave_out_aggregation_nodes(fabric)
    return fabric


def _has_only_errors(dump: Dump) -> bool:
    return not (dump.fabric.nodes or dump.sample)


def _add_details(main: Dump, dump: Dump, ports: dict[tuple[int, int], End]) -> None:
    fabric, twins = main.fabric, dict[Node, Node]()
    for node in dump.fabric.nodes.values():
        known = (ports[key].node for port in node.port_guids if (key := End(node, port).key) in ports)
        if node.guid > 0 and (twin := next(known, fabric.nodes.get(node.guid))):
            twins[node], twin.device_id = twin, twin.device_id or node.device_id
    for lid, node in dump.fabric.lids.items():
        if node.guid < 0 and lid and lid in fabric.lids:
            twins[node] = fabric.lids[lid]
    for node in () if main.is_whole else (node for node in dump.fabric.nodes.values() if node not in twins):
        guid = node.guid if node.guid > 0 else min(-len(fabric.nodes) - 1, min(fabric.nodes, default=0) - 1)
        twin = twins[node] = fabric.node(guid, node.kind, node.description)
        twin.device_id, twin.system_guid, twin.port_guids = node.device_id, node.system_guid, node.port_guids
    for lid, node in dump.fabric.lids.items():
        if node in twins:
            fabric.lids.setdefault(lid, twins[node])

    def twin_of(end: End) -> End | None:
        return End(twins[end.node], end.port) if end.node in twins else None

    same = 0
    for link in dump.fabric.links:
        a, b = twin_of(link.a), twin_of(link.b)
        if a and b and not main.is_whole and fabric.connect(a, b, link.rate):
            ports.update({a.key: a, b.key: b})
        if (own := _same_link(a, b, link)) and own.rate == link.rate:
            own.could_be, own.is_active, same = (
                link.could_be or own.could_be,
                link.is_active and own.is_active,
                same + 1,
            )
    for theirs, ours in ((dump.fabric.silent, fabric.silent), (dump.fabric.down, fabric.down)):
        ours.update(end for end in map(twin_of, theirs) if end and not end.link)
    if dump.is_whole and (differing := max(len(fabric.links), len(dump.fabric.links)) - same):
        fabric.notes.append(
            f"two dumps differ in {count(differing, 'link')}, so the fabric changed between them: "
            f"{main.source} is used, and {dump.source} is not"
        )


def _same_link(a: End | None, b: End | None, link: Link) -> Link | None:
    """Finds a link of another dump, given its ends in this one. An end that had no GUID matches any peer."""
    for own, peer, theirs in ((a, b, link.b), (b, a, link.a)):
        if own and own.link and (own.peer == peer or theirs.node.guid < 0):
            return own.link
    return None


def _find_silent_ports(main: Dump, routes: Sequence[tuple[int, ...]]) -> None:
    """Follows each directed route that timed out, to the port at which the dump ends."""
    fabric, lost = main.fabric, 0
    # iblinkinfo names these ports itself.
    is_known = bool(fabric.silent)
    for route in routes:
        node = main.origin if main.is_whole else None
        for hop, port in enumerate(route, 1):
            if node is None:
                break
            end, peer = End(node, port), End(node, port).peer
            if peer is None and hop == len(route):
                fabric.silent.add(end)
                break
            node = peer.node if peer else None
        lost += node is None
    if lost and not is_known:
        fabric.gaps.append(f"{main.source} is incomplete: {lost} of the queries got no answer")


def _leave_out_aggregation_nodes(fabric: Fabric) -> None:
    inner = {
        node
        for node in fabric.of_kind(ADAPTER)
        if node.device_id == _AGGREGATION_DEVICE or "Aggregation Node" in node.description
    }
    for node in inner:
        del fabric.nodes[node.guid]
        for _, peer in node.peers():
            fabric.aggregation_ports.add(peer)
            peer.node.links.pop(peer.port, None)
    if inner:
        fabric.links = [link for link in fabric.links if link.a.node not in inner and link.b.node not in inner]
    fabric.aggregation_nodes = len(inner)
