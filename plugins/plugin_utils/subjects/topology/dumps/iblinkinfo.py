"""Reads iblinkinfo, with or without -l. Without it, a peer is named only by its LID and its description."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from ..model import ADAPTER, ROUTER, SWITCH, End, Link, Node
from ..rates import Rate, parse_rate, speed_of
from .dump import HEX, NUMBER, Dump, LinkReader, StartsAnother

_HEADING = re.compile(rf"(?:Switch:? 0x({HEX}) ?|(CA|Router): )(.*):$")
_PLACE = rf"({NUMBER})\s+({NUMBER})\[[ 0-9]*\]"
_OWN = re.compile(rf'(?:0x({HEX})\s+(?:"(.*)"\s+)?)?{_PLACE}\s+==\(\s*(?:([0-9]+)X\s+(.*?))?\s*(\w+)/\s*\w+\)')
_PEER = re.compile(rf'==>\s*(?:0x({HEX})\s+)?{_PLACE}\s+"(.*)"\s*\((.*)\)')
_COULD_BE = re.compile(r"Could be ([0-9.]+ Gbps(?: \(FDR10\))?)")
_SWITCH_DESCRIPTION = re.compile("MF0;|switch|^Quantum|^Infiniscale", re.IGNORECASE)
_MOST_ADAPTER_PORTS = 2


class _Place(NamedTuple):
    lid: int
    description: str
    port: int


class _Row(NamedTuple):
    end: End
    place: _Place
    peer_guid: int | None
    peer_place: _Place
    rate: Rate | None
    could_be: Rate | None
    is_active: bool


class LinkInfoReader(LinkReader):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self._heading: tuple[str | None, str, str] | None = None
        self._rows: list[_Row] = []
        self._of_unknown_kind: set[Node] = set()

    def read(self, line: str) -> bool:
        if heading := _HEADING.match(line):
            if heading[1] and int(heading[1], 16) in self.fabric.nodes:
                raise StartsAnother
            self._heading = heading[1], {"CA": ADAPTER, "Router": ROUTER}.get(heading[2], SWITCH), heading[3]
            return True
        found = _OWN.match(line) if "==>" in line else None
        if not found:
            return False
        guid, description, lid, port, width, speed, state = found.groups()
        if (node := self._own_node(guid, description)) is None:
            return False
        end = End(node, int(port))
        if end in self.listed:
            raise StartsAnother
        self.listed.add(end)
        self.fabric.lids[int(lid)] = node
        if state == "Down":
            self.fabric.down.add(end)
        elif peer := _PEER.search(line, found.end()):
            rate = parse_rate(width, speed_of(speed or ""))
            place, peer_place = _Place(int(lid), node.description, end.port), _place(peer)
            peer_guid = int(peer[1], 16) if peer[1] else None
            self._rows.append(
                _Row(end, place, peer_guid, peer_place, rate, _could_be(rate, peer[5]), state == "Active")
            )
        elif "Port not available" in line:
            self.fabric.silent.add(end)
        else:
            self.dump.lacks = "was cut short"
        return True

    def _own_node(self, guid: str | None, description: str | None) -> Node | None:
        if guid and description is not None:
            node = self.fabric.node(int(guid, 16), ADAPTER, description.strip())
            self._of_unknown_kind.add(node)
            return node
        if self._heading is None:
            return None
        switch_guid, kind, description = self._heading
        # An adapter's line has a GUID, and a switch's has none. Any other pairing means that a heading was lost.
        if bool(guid) == bool(switch_guid):
            return None
        return self.fabric.node(int(guid or switch_guid or "", 16), kind, description.strip())

    def finish(self) -> Dump:
        by_places = defaultdict(list)
        for row in self._rows:
            by_places[row.place, row.peer_place].append(row.end)
        for row in self._rows:
            facing = [end for end in by_places.get((row.peer_place, row.place), ()) if end != row.end]
            if row.peer_guid is None and len(facing) > 1:
                self.dump.lacks = "has peers with no LID and equal descriptions, which only iblinkinfo -l tells apart"
                continue
            peer = facing[0] if facing and row.peer_guid is None else self._peer(row)
            if link := self.add_link(row.end, peer, row.rate):
                link.could_be, link.is_active = link.could_be or row.could_be, link.is_active and row.is_active
        self._find_kinds()
        return super().finish()

    def _peer(self, row: _Row) -> End:
        lid, description, port = row.peer_place
        if row.peer_guid is not None:
            is_new, node = row.peer_guid not in self.fabric.nodes, self.fabric.node(row.peer_guid, ADAPTER, description)
        elif lid and lid in self.fabric.lids:
            is_new, node = False, self.fabric.lids[lid]
        else:
            is_new, node = True, self.fabric.node(-len(self.fabric.nodes) - 1, ADAPTER, description)
        if is_new:
            self._of_unknown_kind.add(node)
            self.fabric.lids[lid] = node
        return End(node, port)

    def _find_kinds(self) -> None:
        """Tells the switches where no heading does. Each port of an adapter has its own GUID and LID."""
        ends = {*self.listed, *(end for link in self.fabric.links for end in (link.a, link.b))}
        ports = Counter(end.node for end in ends)
        for node, port in ends:
            looks_like_switch = port > _MOST_ADAPTER_PORTS or _SWITCH_DESCRIPTION.search(node.description)
            if node in self._of_unknown_kind and (ports[node] > 1 or looks_like_switch):
                node.kind = SWITCH
        for node, port in ends:
            if node.kind != SWITCH:
                node.port_guids[port] = node.guid

    def one_sided(self) -> list[Link]:
        links = super().one_sided()
        only_switches = all(end.node.kind == SWITCH for end in self.listed)
        # That is --switches-only. A cut would leave a link between two switches with one end.
        if only_switches and any(link.joins_switches for link in self.fabric.links):
            return [link for link in links if link.joins_switches]
        return links


def _place(peer: re.Match[str]) -> _Place:
    return _Place(int(peer[2]), peer[4].strip(), int(peer[3]))


def _could_be(rate: Rate | None, text: str) -> Rate | None:
    """Takes only the speed. A split port and a card for half the rate also "could be" wider."""
    found = _COULD_BE.search(text)
    faster = parse_rate(str(rate.width), speed_of(found[1])) if rate and found else None
    return faster if rate and faster and faster.order > rate.order else None
