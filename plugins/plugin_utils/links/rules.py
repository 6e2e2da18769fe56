"""Rules about whether a wanted port is there, has a link, and is fast enough."""

import shlex
from collections import Counter
from collections.abc import Iterator

from ...module_utils.finding import WARNING, WHOLE_HOST, Finding
from ...module_utils.hardware import PHYSICAL
from ...module_utils.selection import Match, matches, shortfalls
from ...module_utils.survey.platforms import ESXI, ILLUMOS
from ...module_utils.survey.ports import Port
from ...module_utils.survey.reader import Survey
from ..logs.kernel import WIDER_SLOT
from ..rack import Host, Rack

_LINK = "a physical link"
_BETTER_CABLE = "replace the cable, or check the speed and width of the switch port"
_FAR_END = "reseat or replace the cable, and check that the far end is on, enabled and in InfiniBand mode"


def missing_ports(host: Host) -> Iterator[Finding]:
    if not host.survey.all_ports:
        return
    ports, missing = host.survey.ports, []
    for request in shortfalls(ports, host.settings.port_requests):
        if port := _renamed(request.match, host):
            seen = f"the host has no {request.match.device[0]}, but it has {port.device}, which no entry matches"
            fix = "match it in rdma_ports by " + (f'pci: "{port.pci}"' if port.pci else f'guid: "{port.guid}"')
            yield Finding("device-renamed", port.device, seen, f"a port with {request.match}", fix)
        else:
            missing.append(request)
    if missing:
        present = "; ".join(f"{port.name} ({port.model}, {port.pci}, port {port.connector})" for port in ports)
        yield Finding(
            "port-not-found",
            WHOLE_HOST,
            f"the host has {present or 'no port'}",
            " and ".join(map(str, missing)),
            "correct the match in rdma_ports, or fit the card",
        )


def _renamed(match: Match, host: Host) -> Port | None:
    """The port that fits in all but its name. With a card that has no device, the name is more likely that card's."""
    survey = host.survey
    if len(match.device) != 1 or any(port.device in match.device for port in survey.ports):
        return None
    if not all(card.devices or card.parent for card in survey.cards):
        return None
    claimed = {wanted.port.device for wanted in host.wanted_ports}
    fitting = [port for port in survey.ports if matches(match._replace(device=()), port)]
    return max((port for port in fitting if port.device not in claimed), key=lambda port: port.has_link, default=None)


def links_down(host: Host) -> Iterator[Finding]:
    platform = host.survey.platform.name if host.survey.platform else None
    for port, _, _ in host.wanted_ports:
        if port.state != "DOWN" or port.has_link:
            continue
        seen = "the port is DOWN" + (f", physical state {port.physical_state}" if port.physical_state else "")
        if port.link_layer == "Ethernet":
            linux = f"ip link set {_interface_of(port, host.survey)} up"
            command = "esxcli network nic up -n UPLINK" if platform == ESXI else linux
            fix = f"{command}, then check the cable and the switch port"
            yield Finding("ethernet-link-down", port.name, seen, _LINK, fix)
        elif port.physical_state == "Disabled":
            fix = f"ibportstate -C {port.device} -P {port.port} -D 0 {port.port} enable"
            yield Finding("port-disabled", port.name, seen, _LINK, fix)
        elif platform == ILLUMOS:
            fix = f"dladm also says down while no subnet manager runs. If one does, {_FAR_END}"
            yield Finding("link-polling", port.name, seen, _LINK, fix)
        else:
            yield Finding("link-polling", port.name, seen, _LINK, _FAR_END)


def _interface_of(port: Port, survey: Survey) -> str:
    names = [gid.netdev for gid in port.gids or () if gid.netdev]
    names += [card.netdevs[0] for card in survey.cards if card.pci == port.card and len(card.netdevs) == 1]
    return shlex.quote(names[0]) if names else "INTERFACE"


def slow_links(host: Host) -> Iterator[Finding]:
    for port, _, min_rate in host.wanted_ports:
        # The rate of a port that is not ACTIVE is stale, or a placeholder.
        if port.is_active and min_rate and port.rate_gbps and port.rate_gbps < min_rate:
            seen = f"the link runs at {port.rate_gbps:g} Gb/s"
            yield Finding("link-degraded", port.name, seen, f"at least {min_rate:g} Gb/s", _BETTER_CABLE, WARNING)


def slow_siblings(rack: Rack) -> Iterator[tuple[str, Finding]]:
    """For a host on its own. In a rack, the same port of the other hosts is the better measure: that is drift."""
    if len(rack.hosts) != 1:
        return
    [host] = rack.hosts.values()
    siblings: dict[tuple[str | None, ...], dict[str, float]] = {}
    for port, _, min_rate in host.wanted_ports:
        if port.is_active and port.rate_gbps and not min_rate:
            siblings.setdefault((port.model, port.psid, port.firmware, port.link_layer), {})[port.name] = port.rate_gbps
    for rates in siblings.values():
        [(usual, count)] = Counter(rates.values()).most_common(1)
        is_majority = 2 * count > len(rates)
        for name, rate in rates.items():
            if is_majority and rate < usual:
                seen, wanted = f"the link runs at {rate:g} Gb/s", f"{usual:g} Gb/s, as {count} like it"
                yield host.name, Finding("link-degraded", name, seen, wanted, _BETTER_CABLE, WARNING)


def slow_slots(host: Host) -> Iterator[Finding]:
    in_use = {wanted.port.card for wanted in host.wanted_ports}
    if not (host.survey.all_ports or any(in_use)):
        # Pasted output does not say which card a port is on.
        in_use = {card.pci for card in host.survey.cards}
    for card in host.survey.cards:
        speed, width, max_speed, max_width = card.pcie
        if card.kind != PHYSICAL or card.pci not in in_use or not (speed and width and max_speed and max_width):
            continue
        if speed < max_speed or width < max_width:
            yield Finding(
                "pcie-degraded",
                card.pci,
                f"PCIe runs at {speed:g} GT/s x{width}",
                f"{max_speed:g} GT/s x{max_width}",
                WIDER_SLOT,
                WARNING,
            )
