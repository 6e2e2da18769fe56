"""Findings about a port that is gone, down, slow or changed. The rules and the probe share them, and so agree."""

import shlex
from typing import Dict, Iterator, List, Mapping, Optional, Sequence

from ..base.finding import WHOLE_HOST, Finding
from ..base.identifiers import LINK_LAYERS
from .cards import Card
from .port_record import RecordedPort
from .ports import Port
from .selection import PortRequest, Shortfall, WantedPort, name_of, shortfalls

LINK = "a physical link"
BETTER_CABLE = "replace the cable, or check the speed and width of the switch port"
FAR_END = "reseat or replace the cable, and check that the far end is on, enabled and in InfiniBand mode"
FORGET = "provision once with state: unused for this port in rdma_ports"


def lost_cards(missing: Sequence[RecordedPort]) -> Iterator[Finding]:
    by_card: Dict[str, List[RecordedPort]] = {}
    for port in missing:
        by_card.setdefault(port.card or port.device, []).append(port)
    for card, ports in by_card.items():
        names = " and ".join(port.as_port().name for port in ports)
        seen = f"the {ports[0].model or 'device'} that had {names} at the last provision is gone"
        fix = (
            "look for PCIe errors in dmesg, then reseat or replace the card. If it was removed on purpose, "
            f"add {{match: {{{_match_for(ports)}}}, state: unused}} to rdma_ports, and provision"
        )
        yield Finding("port-not-found", card, seen, "every port that provision has proven", fix)


def displaced_ports(displaced: Mapping[str, RecordedPort]) -> Iterator[Finding]:
    for name, then in displaced.items():
        seen = (
            f"the port was proven as {then.as_port().name} at {then.pci}. "
            "It now has the address or the name of a port that rdma_ports excludes"
        )
        fix = "in rdma_ports, match each port with state: unused or rdma: false by its guid"
        yield Finding("device-renamed", name, seen, "every port that provision has proven", fix)


def _match_for(lost: Sequence[RecordedPort]) -> str:
    """An address would also give up the card that has moved up to it, and that slot of the group's other hosts."""
    if all(each.guid for each in lost):
        return f"guid: {[each.guid for each in lost]}"
    return f"pci: {[each.pci for each in lost]}" if lost[0].pci else f"device: {lost[0].device}"


def unexplained_shortfalls(
    ports: Sequence[Port], requests: Sequence[PortRequest], missing: Sequence[RecordedPort]
) -> List[Shortfall]:
    """Those that would remain if the lost cards were back."""
    with_lost_cards = {each.match for each in shortfalls([*ports, *(port.as_port() for port in missing)], requests)}
    return [each for each in shortfalls(ports, requests) if each.match in with_lost_cards]


def ports_not_found(ports: Sequence[Port], unmet: Sequence[Shortfall]) -> Finding:
    present = "; ".join(f"{port.name} ({port.model}, {port.pci}, port {port.connector})" for port in ports)
    counts = "".join(f"{len(each.found)} match, not {each.exactly}: " for each in unmet if each.exactly)
    fix = f"correct the match{' or the count' if counts else ''} in rdma_ports, or fit the card"
    seen = f"{counts}the host has {present or 'no port'}"
    return Finding("port-not-found", WHOLE_HOST, seen, " and ".join(map(str, unmet)), fix)


def link_down(port: Port, cards: Sequence[Card]) -> Optional[Finding]:
    if port.state != "DOWN" or port.has_link:
        return None
    seen = "the port is DOWN" + (f", physical state {port.physical_state}" if port.physical_state else "")
    if port.link_layer == "Ethernet":
        fix = f"ip link set {_interface_of(port, cards)} up, then check the cable and the switch port"
        return Finding("ethernet-link-down", port.name, seen, LINK, fix)
    if port.physical_state == "Disabled":
        fix = f"ibportstate -C {port.device} -P {port.port} -D 0 {port.port} enable"
        return Finding("port-disabled", port.name, seen, LINK, fix)
    return Finding("link-polling", port.name, seen, LINK, FAR_END)


def _interface_of(port: Port, cards: Sequence[Card]) -> str:
    names = [gid.netdev for gid in port.gids or () if gid.netdev]
    names += [card.netdevs[0] for card in cards if card.pci == port.card and len(card.netdevs) == 1]
    return shlex.quote(names[0]) if names else "INTERFACE"


def link_slow(wanted: WantedPort, recorded: Optional[RecordedPort]) -> Optional[Finding]:
    port, _, min_rate = wanted
    # The rate of a port that is not ACTIVE is stale, or a placeholder.
    if not (port.is_active and port.rate_gbps):
        return None
    rate = port.rate_gbps
    seen = f"the link runs at {rate:g} Gb/s"
    if min_rate and rate < min_rate:
        return Finding("link-degraded", port.name, seen, f"at least {min_rate:g} Gb/s", BETTER_CABLE)
    if recorded is None or recorded.link_layer != port.link_layer or rate >= (recorded.rate_gbps or 0):
        return None
    if min_rate == rate != recorded.min_rate:
        # The admin has written this very rate since, and so accepts it.
        return None
    accept = FORGET if recorded.min_rate == rate else f"set min_rate: {rate:g} for this port, and provision"
    fix = f"{BETTER_CABLE}. If the lower rate is intended, {accept}"
    return Finding("link-degraded", port.name, seen, f"{recorded.rate_gbps:g} Gb/s, as at the last provision", fix)


def mode_changed(wanted: WantedPort, recorded: Optional[RecordedPort]) -> Optional[Finding]:
    """As on a replacement card that came in the other mode. A mode in the inventory has rules of its own."""
    port = wanted.port
    modes = {layer: mode for mode, layer in LINK_LAYERS.items()}
    if wanted.mode or recorded is None or port.link_layer in (None, recorded.link_layer):
        return None
    before = recorded.link_layer or ""
    if before not in modes:
        return None
    seen, fix = f"the port is in {port.link_layer} mode", f"set mode: {modes[before]} in rdma_ports, and provision"
    return Finding("port-mode-mismatch", port.name, seen, f"{before}, as at the last provision", fix)


def swapped_cables(
    ports: Sequence[Port],
    requests: Sequence[PortRequest],
    recorded: Mapping[str, RecordedPort],
    masters: Mapping[str, str],
) -> Iterator[Finding]:
    """What one host can tell: a port is on the fabric that another of its ports was on.

    `masters` holds each port's master SM, where that is known. A new master alone is no fault: standbys take over.
    """
    for port in ports:
        then = recorded.get(port.name)
        if then is None or not port.is_active or then.name != name_of(port, requests):
            continue
        master, prefix = masters.get(port.name), port.subnet_prefix
        for other, theirs in recorded.items():
            by_master = master and then.master and master == theirs.master != then.master
            by_prefix = prefix and then.subnet_prefix and prefix == theirs.subnet_prefix != then.subnet_prefix
            if by_master or by_prefix:
                seen = f"the port is on the fabric that {other} was on at the last provision"
                fix = f"swap the cables back, here or on the subnet manager. If the change is intended, {FORGET}"
                yield Finding("wrong-fabric", port.name, seen, "the fabric that it was on", fix)
                break
