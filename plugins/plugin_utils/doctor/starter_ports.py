"""Writes each host's rdma_ports: the ports that work there, and those that work on similar hosts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils.base.identifiers import LINK_LAYERS
from ...module_utils.devices.kinds import DATA
from ...module_utils.devices.port_record import RecordedPort
from ...module_utils.devices.ports import Port
from ...module_utils.devices.selection import is_excluded
from ..core.cluster import Cluster, Host
from ..subjects.opensm.variables import SM_GROUP

Variables = dict[str, Any]
_MODES = {layer: mode for mode, layer in LINK_LAYERS.items()}


class Demand(NamedTuple):
    """A port that must work. It need not be there. `rate` is the one that it has, or had."""

    port: Port
    mode: str | None
    rate: float | None
    min_rate: float | None
    name: str | None


class Similar(NamedTuple):
    """Hosts with the same cards in the same groups. `demands` has, for each port in order, those of its users."""

    cards: tuple[tuple[str | None, int], ...]
    groups: frozenset[str]
    hosts: list[Host]
    demands: list[list[Demand]]


def port_entries(cluster: Cluster) -> tuple[dict[str, list[Variables]], list[str]]:
    """Each host's entries, and the ports that are wanted only because similar hosts use theirs."""
    own = {name: _in_use(host) for name, host in cluster.hosts.items()}
    classes = _similar_hosts(cluster, own)
    entries, inferred = {}, []
    for similar in classes:
        usual = _usual(similar, classes)
        lost = _lost_cards(similar, classes)
        for host in similar.hosts:
            demands = dict(own[host.name])
            for port, norm in zip(_physical_ports(host), usual, strict=True):
                mine = demands.get(_place(port))
                if norm and mine and mine.mode == norm.mode and (mine.rate or 0) < (norm.rate or 0):
                    demands[_place(port)] = mine._replace(min_rate=norm.rate)
                elif norm and not mine and not is_excluded(port, host.settings.port_requests):
                    demands[_place(port)] = norm._replace(port=port)
                    inferred.append(f"{host.name} {port.name}")
            for norm in lost if not host.survey.record else ():
                demands[_place(norm.port)] = norm
                inferred.append(f"{host.name} {norm.port.pci}")
            entries[host.name] = list(_entries(host, [demands[place] for place in sorted(demands)]))
    return {name: entries[name] for name in cluster.hosts}, inferred


def match_of(ports: Sequence[Port], others: Sequence[Port]) -> Variables:
    """By PCI address, which a new card keeps. The ports share their number, which is left out where it says nothing."""
    key = "pci" if ports[0].pci else "device"
    places = [_place(port)[0] for port in ports]
    ambiguous = ports[0].port != 1 or any(_place(other)[0] in places and other.port != 1 for other in others)
    return {key: places if len(places) > 1 else places[0], **({"port": ports[0].port} if ambiguous else {})}


def _place(port: Port) -> tuple[str, int]:
    return port.pci or port.device, port.port


def _physical_ports(host: Host) -> list[Port]:
    return [port for port in host.survey.ports if port.kind == DATA and not port.virtual]


def _in_use(host: Host) -> dict[tuple[str, int], Demand]:
    """The ports with a link, and those that provision has proven."""
    demands = [_as_recorded(each.as_port(), each) for each in host.recorded.missing]
    for port in (wanted.port for wanted in host.wanted_ports):
        if recorded := host.recorded.present.get(port.name):
            demands.append(_as_recorded(port, recorded))
        elif port.has_link:
            rate = port.rate_gbps if port.is_active else None
            demands.append(Demand(port, _mode(port, port.link_layer), rate, rate, host.name_of(port)))
    return {_place(demand.port): demand for demand in demands}


def _as_recorded(port: Port, recorded: RecordedPort) -> Demand:
    """The record holds the port to its rate by itself, and another min_rate would change the record."""
    return Demand(port, _mode(port, recorded.link_layer), recorded.rate_gbps, recorded.min_rate, recorded.name)


def _mode(port: Port, link_layer: str | None) -> str | None:
    return _MODES.get(link_layer or "") if port.model and not port.virtual else None


def _similar_hosts(cluster: Cluster, own: Mapping[str, Mapping[tuple[str, int], Demand]]) -> list[Similar]:
    groups: dict[str, set[str]] = {}
    for group, names in cluster.inventory.groups.items():
        for name in names if group not in ("all", "ungrouped", SM_GROUP) else ():
            groups.setdefault(name, set()).add(group)
    classes: dict[object, Similar] = {}
    for name, host in cluster.hosts.items():
        ports = _physical_ports(host)
        key = tuple((port.model, port.connector) for port in ports), frozenset(groups.get(name, ()))
        similar = classes.setdefault(key, Similar(*key, [], [[] for _ in ports]))
        similar.hosts.append(host)
        for port, demands in zip(ports, similar.demands, strict=True):
            demands.extend(filter(None, [own[name].get(_place(port))]))
    return list(classes.values())


def _related(one: Similar, other: Similar) -> bool:
    """Hosts with no group in common, such as storage and compute, may well be cabled differently."""
    return one.groups == other.groups or not one.groups.isdisjoint(other.groups)


def _usual(similar: Similar, classes: Sequence[Similar]) -> list[Demand | None]:
    """How each port is used, if at least half of these hosts use it. In a tie, the higher rate is the norm."""
    alone = len(similar.hosts) == 1
    voters = (
        [each for each in classes if each.cards == similar.cards and _related(similar, each)] if alone else [similar]
    )
    hosts = sum(len(each.hosts) for each in voters)
    usual: list[Demand | None] = []
    for position in range(len(similar.cards)):
        demands = [demand for each in voters for demand in each.demands[position]]
        if 2 * len(demands) < hosts:
            usual.append(None)
            continue
        counts = Counter((demand.mode, demand.rate) for demand in demands)
        usual.append(max(demands, key=lambda each: (bool(each.rate), counts[each.mode, each.rate], each.rate or 0)))
    return usual


def _lost_cards(similar: Similar, classes: Sequence[Similar]) -> list[Demand]:
    """What more hosts use, which have all of these hosts' cards in the same slots, and at most twice as many."""

    def slots(each: Similar) -> set[tuple[str | None, int, str | None]]:
        return {(port.pci, port.port, port.model) for port in _physical_ports(each.hosts[0])}

    larger = (each for each in classes if len(each.hosts) > len(similar.hosts) and _related(similar, each))
    here = slots(similar)
    fuller = [each for each in larger if here < slots(each) and len(each.cards) <= 2 * len(here)]
    if not fuller:
        return []
    model = max(fuller, key=lambda each: len(each.hosts))
    pairs = zip(_physical_ports(model.hosts[0]), _usual(model, classes), strict=True)
    return [norm._replace(port=port) for port, norm in pairs if norm and (port.pci, port.port, port.model) not in here]


def _entries(host: Host, demands: Sequence[Demand]) -> Iterator[Variables]:
    """One entry for all the ports that are alike."""
    alike: dict[object, list[Demand]] = {}
    for each in demands:
        key = (each.port.model, bool(each.port.pci), each.port.port, each.mode, each.min_rate, each.name)
        alike.setdefault(key, []).append(each)
    for first, *others in alike.values():
        place = match_of([each.port for each in (first, *others)], host.survey.ports)
        entry = {
            "name": first.name,
            "match": {**({"model": first.port.model} if first.port.model else {}), **place},
            "mode": first.mode,
            "min_rate": int(first.min_rate)
            if first.min_rate and float(first.min_rate).is_integer()
            else first.min_rate,
        }
        yield {key: value for key, value in entry.items() if value}
