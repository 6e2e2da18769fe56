"""Finds the ports of a fabric that a plan means. A plan has names and panel labels, where a dump has GUIDs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .....module_utils.base.finding import InvalidValue
from ..layout import components, majority
from ..model import ADAPTER, SWITCH, End, Fabric, Node
from ..naming import card_number, described_host
from .plan import PlannedCable, PlannedPort

_GUID = re.compile("(?:0x|[SH]-?)([0-9a-f]{12,16})", re.IGNORECASE)
_CHIP_PORT = re.compile("([LS][0-9]+/U[0-9]+)/P?([0-9]{1,3})")
_SWITCH_PORT = re.compile(r"(?:[a-z]+[ _-]?)?(?:1/(?=[0-9]+/))?([0-9]{1,3})(?:[/p:.-]([0-9]{1,3}))?", re.IGNORECASE)
_HOST_PORT = re.compile(r"(.*?)(?:(?:^|[/: ])(?:p|port ?)?([0-9]{1,2}))?", re.IGNORECASE)
_SWITCH_NAME = re.compile(r"leaf|spine|core|switch|(?<![a-z])(?:ib)?sw(?![a-z])", re.IGNORECASE)
_MOST_HOST_PORTS = 16


@dataclass
class Matched:
    """A device that the fabric does not show has a node here that is in no fabric, and so is each `absent` port's.

    `unreadable` cables have a label that fits no port. An `assumed` adapter has no host name, and is taken for the
    planned one. `elsewhere` are the cables of other fabrics.
    """

    cables: list[tuple[End, End, PlannedCable]] = field(default_factory=list)
    absent: set[Node] = field(default_factory=set)
    assumed: list[End] = field(default_factory=list)
    unreadable: list[PlannedCable] = field(default_factory=list)
    elsewhere: list[PlannedCable] = field(default_factory=list)


def match(fabric: Fabric, cables: Sequence[PlannedCable]) -> Matched:
    return _Matcher(fabric, cables).match()


def switch_port(label: str) -> int | None:
    """Reads 3, P3 and 1/3. A cage with two ports, as in 2/1, 1/2/1 or sw2p1, has two numbers in a row."""
    found = _SWITCH_PORT.fullmatch(label)
    if not found:
        return None
    first, second = int(found[1]), int(found[2] or 0)
    if not second:
        return first or None
    return second if first == 1 else 2 * (first - 1) + second if first and second <= 2 else None


def _device(port: PlannedPort) -> str | int:
    """What the ports of one planned device have in common."""
    return port.name.casefold() if port.guid is None else port.guid


def _index(named: Iterable[tuple[str, Node]]) -> dict[str, list[Node]]:
    nodes: dict[str, list[Node]] = defaultdict(list)
    for name, node in named:
        for key in {name.casefold(), name.casefold().partition(".")[0]}:
            if node not in nodes[key][-1:]:
                nodes[key].append(node)
    return dict(nodes)


def _look_up(index: dict[str, list[Node]], name: str) -> list[Node]:
    short, _, domain = name.casefold().partition(".")
    return index.get(name.casefold()) or (index.get(short, []) if domain and not short.isdecimal() else [])


class _Matcher:
    def __init__(self, fabric: Fabric, cables: Sequence[PlannedCable]) -> None:
        self._fabric, self._cables, self._result = fabric, cables, Matched()
        switches, adapters = fabric.of_kind(SWITCH), fabric.of_kind(ADAPTER)
        self._by_guid = {guid: node for node in adapters for guid in node.port_guids.values()} | fabric.nodes
        self._by_name = _index((name, node) for node in fabric.nodes.values() for name in (node.name, node.description))
        self._chassis = {node.chassis.casefold() for node in switches if node.chassis}
        # The inventory's name for a host comes first, but a plan may use the host's own.
        described = _index((described_host(node)[0] or "", node) for node in adapters if node.host)
        self._hosts = described | _index((node.host, node) for node in adapters if node.host)
        self._ports: dict[str | int, dict[PlannedPort, list[PlannedPort]]] = defaultdict(lambda: defaultdict(list))
        for a, b, *_ in cables:
            self._ports[_device(a)][a].append(b)
            self._ports[_device(b)][b].append(a)
        self._ends: dict[PlannedPort, End | None] = {}

    def match(self) -> Matched:
        numbering = self._host_numbering()
        for device, ports in self._ports.items():
            self._find_by_name(list(ports), numbering.get(device, {}))
        switches = {device for device, ports in self._ports.items() if self._is_switch(ports)}
        self._find_switches_by_place(switches)
        here = self._devices_here(switches)
        self._add_absent(here, switches)
        taken: dict[End, tuple[End, PlannedCable]] = {}
        for each in self._cables:
            a, b = self._ends.get(each.a), self._ends.get(each.b)
            if not {_device(each.a), _device(each.b)} & here:
                self._result.elsewhere.append(each)
            elif not (a and b):
                self._result.unreadable.append(each)
            elif not {a, b} & self._fabric.aggregation_ports and _is_new(taken, a, b, each):
                self._result.cables.append((a, b, each))
        return self._result

    def _find_by_name(self, ports: list[PlannedPort], numbering: dict[str, int]) -> None:
        name, guid = ports[0].name, ports[0].guid
        if guid is None and (written := _GUID.fullmatch(name)):
            guid = int(written[1], 16)
        # A replaced card or switch has a new GUID, and its old name.
        named = _look_up(self._by_name, name)
        node = self._by_guid.get(guid or 0) or (named[0] if len(named) == 1 else None)
        if node and guid and node.guid != guid and node.guid in self._ports:
            node = None
        adapters = [] if ports[0].number else _look_up(self._hosts, name)
        for port in ports:
            if own := self._by_guid.get(port.port_guid or 0):
                self._ends[port] = End(own, port.number or 1)
            elif node and (port.number or node.kind != ADAPTER):
                number = port.number or switch_port(port.label)
                self._ends[port] = End(node, number) if number else None
            elif name.casefold() in self._chassis:
                chip = _CHIP_PORT.fullmatch(port.label)
                chips = _look_up(self._by_name, f"{name}/{chip[1]}") if chip else []
                self._ends[port] = End(chips[0], int(chip[2])) if chip and chips else None
            elif (adapters or node) and (
                end := _host_port(adapters or [*filter(None, [node])], port, ports, numbering)
            ):
                self._ends[port] = end

    def _host_numbering(self) -> dict[str | int, dict[str, int]]:
        """By host, the card that each plain port number means.

        Port 1 is mlx5_0. But where hosts with the ports 1 to 4 have the cards 0, 1, 4 and 5, it counts only those.
        """
        similar: dict[frozenset[str], list[str]] = defaultdict(list)
        for device, ports in self._ports.items():
            labels = frozenset(port.label for port in ports)
            if isinstance(device, str) and all(_plain_number(label) for label in labels):
                similar[labels].append(device)
        numbering: dict[str | int, dict[str, int]] = {}
        for labels, hosts in similar.items():
            found = (frozenset(card_number(node.device) for node in _look_up(self._hosts, host)) for host in hosts)
            cards = sorted(card for card in majority(filter(None, found)) or () if card is not None)
            if len(cards) == len(labels):
                numbering |= {host: dict(zip(sorted(labels, key=_plain_number), cards, strict=True)) for host in hosts}
        return numbering

    def _is_switch(self, ports: dict[PlannedPort, list[PlannedPort]]) -> bool:
        first = next(iter(ports))
        if found := next(filter(None, map(self._ends.get, ports)), None):
            return found.node.kind == SWITCH
        if first.is_switch is not None or _look_up(self._hosts, first.name):
            return bool(first.is_switch)
        if any(card_number(port.label.partition("/")[0]) is not None for port in ports):
            return False
        peers = (self._ends.get(peer) for each in ports.values() for peer in each)
        return bool(
            first.name.casefold() in self._chassis
            or _SWITCH_NAME.search(first.name)
            or any(peer and peer.node.kind == ADAPTER for peer in peers)
            or any((switch_port(port.label) or 0) > _MOST_HOST_PORTS for port in ports)
        )

    def _find_switches_by_place(self, switches: set[str | int]) -> None:
        """An unmanaged switch has no name. It is the one that most of its planned cables lead to."""
        claimed = {end.node for end in self._ends.values() if end}
        unknown = [
            device for device in self._ports if device in switches and self._ends.keys().isdisjoint(self._ports[device])
        ]
        while unknown:
            before = len(unknown)
            for device in list(unknown):
                ports = self._ports[device]
                far_ends = (self._ends.get(peer) for peers in ports.values() for peer in peers)
                votes = [peer.node for end in far_ends if end and (peer := end.peer)]
                node = majority(votes)
                if node and node.kind == SWITCH and node not in claimed and votes.count(node) >= min(2, len(votes)):
                    claimed.add(node)
                    unknown.remove(device)
                    for port in ports:
                        number = port.number or switch_port(port.label)
                        self._ends[port] = End(node, number) if number else None
                    if node.name != node.description and not node.description.startswith("MF0;"):
                        node.name = next(iter(ports)).name
            if len(unknown) == before:
                return

    def _devices_here(self, switches: set[str | int]) -> set[str | int]:
        """The planned switches that belong to this fabric, found or not. Hosts can be on several fabrics."""

        def next_to(device: str | int) -> Iterable[str | int]:
            return {_device(peer) for peers in self._ports[device].values() for peer in peers} & switches

        def is_found(device: str | int) -> bool:
            return not self._ends.keys().isdisjoint(self._ports[device])

        if not self._fabric.of_kind(SWITCH):
            return set(filter(is_found, self._ports))
        return {device for part in components(switches, next_to) if any(map(is_found, part)) for device in part}

    def _add_absent(self, here: set[str | int], switches: set[str | int]) -> None:
        claimed = {end for end in self._ends.values() if end}
        for device, ports in self._ports.items():
            switch = Node(-1, SWITCH, name=next(iter(ports)).name)
            for port, peers in ports.items():
                if port in self._ends or not (device in here or _device(peers[0]) in here):
                    continue
                facing = self._ends.get(peers[0])
                there = facing.peer if facing else None
                if device in switches:
                    number = port.number or switch_port(port.label)
                    self._ends[port] = End(switch, number) if number else None
                    self._result.absent.add(switch)
                elif there and there.node.kind != SWITCH and not there.node.host and there not in claimed:
                    self._ends[port] = there
                    self._result.assumed.append(there)
                else:
                    name = port.name if port.number else f"{port.name} {_spelt(port.label)}".strip()
                    adapter = Node(-1, ADAPTER, name=name, host=port.name.partition(" ")[0])
                    self._ends[port] = End(adapter, port.number or 0)
                    self._result.absent.add(adapter)


def _host_port(
    adapters: list[Node], port: PlannedPort, ports: list[PlannedPort], numbering: dict[str, int]
) -> End | None:
    """Reads mlx5_0, mlx5_0/P1, HCA-1, U1/P1 and a plain number. None if the host has no link there."""
    linked = [End(node, number) for node in adapters for number in node.links]
    parts = _HOST_PORT.fullmatch(port.label)
    device, number = (parts[1], int(parts[2] or 0)) if parts else ("", 0)
    card = card_number(device)
    if not device and number:
        two_port_card = len(adapters) == 1 and any(end.port > 1 for end in linked)
        card, number = (None, number) if two_port_card else (numbering.get(port.label, number - 1), 0)
    fitting = [
        end
        for end in linked
        if number in (0, end.port)
        if (card_number(end.node.device) == card if card is not None else not device or end.node.device == device)
    ]
    if len(fitting) == 1:
        return fitting[0]
    # With one cable there is no doubt, whatever its label.
    return linked[0] if len(linked) == len(ports) == 1 and (card is None or not device) else None


def _plain_number(label: str) -> int:
    parts = _HOST_PORT.fullmatch(label)
    return int(parts[2]) if parts and parts[2] and not parts[1] else 0


def _spelt(label: str) -> str:
    return f"port {_plain_number(label)}" if _plain_number(label) else label


def _is_new(taken: dict[End, tuple[End, PlannedCable]], a: End, b: End, each: PlannedCable) -> bool:
    """A plan may list a cable from both ends, but not give one port two cables."""
    if a == b:
        raise InvalidValue(f"{each.place}: both ends of this cable are {a}; correct one")
    is_new = a not in taken
    for own, peer in ((a, b), (b, a)):
        other, earlier = taken.setdefault(own, (peer, each))
        if other != peer:
            raise InvalidValue(
                f"{each.place}: {own} goes to {peer} here, but to {other} at {earlier.place}; correct one"
            )
    return is_new
