"""Rules about whether a wanted port is there, has a link, and is fast enough."""

from collections import Counter
from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.base.hardware import PHYSICAL
from ....module_utils.devices import links, unusable_ports
from ....module_utils.devices.pcie import PcieLink
from ....module_utils.devices.platforms import ESXI, ILLUMOS
from ....module_utils.devices.port_record import unusable
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import Match, matches, request_for
from ...core.cluster import Cluster, Host
from ..logs.api import WIDER_SLOT


def unusable_record(host: Host) -> Iterator[Finding]:
    yield from filter(None, [unusable(host.survey.record)])


def missing_ports(host: Host) -> Iterator[Finding]:
    if not host.survey.all_ports:
        return
    yield from links.lost_cards(host.recorded.missing)
    yield from links.displaced_ports(host.recorded.displaced)
    ports, left_out, unmet = host.survey.ports, host.survey.left_out, []
    requests = host.settings.port_requests
    shortfalls = links.unexplained_shortfalls(ports, requests, host.recorded.missing)
    explained, shortfalls = unusable_ports.explain(shortfalls, left_out, requests)
    yield from explained
    for shortfall in shortfalls:
        if port := _renamed(shortfall.match, host):
            seen = f"the host has no {shortfall.match.device[0]}, but it has {port.device}, which no entry matches"
            fix = "match it in rdma_ports by " + (f'pci: "{port.pci}"' if port.pci else f'guid: "{port.guid}"')
            yield Finding("device-renamed", port.device, seen, str(shortfall), fix)
        else:
            unmet.append(shortfall)
    if unmet:
        yield unusable_ports.with_uncounted(links.ports_not_found(ports, unmet), unmet, [*ports, *left_out])


def _renamed(match: Match, host: Host) -> Port | None:
    """The port that fits in all but its name. With a card that has no device, the name is more likely that card's."""
    survey = host.survey
    if len(match.device) != 1 or any(port.device in match.device for port in survey.ports):
        return None
    if not all(card.devices or card.parent for card in survey.cards):
        return None
    claimed = {port.device for port in survey.ports if request_for(port, host.settings.port_requests)}
    fitting = [port for port in survey.ports if matches(match._replace(device=()), port)]
    return max((port for port in fitting if port.device not in claimed), key=lambda port: port.has_link, default=None)


def unfit_ports(host: Host) -> Iterator[Finding]:
    requests = host.settings.port_requests
    yield from filter(None, (unusable_ports.fault_of(wanted, requests) for wanted in host.wanted_ports))


def links_down(host: Host) -> Iterator[Finding]:
    platform = host.survey.platform.name if host.survey.platform else None
    for finding in filter(None, (links.link_down(port, host.survey.cards) for port, _, _ in host.wanted_ports)):
        if platform == ESXI:
            yield finding._replace(fix="esxcli network nic up -n UPLINK, then check the cable and the switch port")
        elif platform == ILLUMOS:
            yield finding._replace(fix=f"dladm also says down while no subnet manager runs. If one does, {finding.fix}")
        else:
            yield finding


def slow_or_changed_links(host: Host) -> Iterator[Finding]:
    for wanted in host.wanted_ports:
        recorded = host.recorded.present.get(wanted.port.name)
        yield from filter(None, (links.mode_changed(wanted, recorded), links.link_slow(wanted, recorded)))


def slow_siblings(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """For a host on its own. In a cluster, the same port of the other hosts is the better measure: that is drift."""
    if len(cluster.hosts) != 1:
        return
    [host] = cluster.hosts.values()
    siblings: dict[tuple[str | None, ...], dict[str, float]] = {}
    for port, _, min_rate in host.wanted_ports:
        if port.is_active and port.rate_gbps and not min_rate and port.name not in host.recorded.present:
            siblings.setdefault((port.model, port.psid, port.firmware, port.link_layer), {})[port.name] = port.rate_gbps
    for rates in siblings.values():
        [(usual, count)] = Counter(rates.values()).most_common(1)
        is_majority = 2 * count > len(rates)
        for name, rate in rates.items():
            if is_majority and rate < usual:
                seen, wanted = f"the link runs at {rate:g} Gb/s", f"{usual:g} Gb/s, as on {count} similar ports"
                yield host.name, Finding("link-degraded", name, seen, wanted, links.BETTER_CABLE, WARNING)


def slow_slots(host: Host) -> Iterator[Finding]:
    in_use = {wanted.port.card for wanted in host.wanted_ports}
    if not (host.survey.all_ports or any(in_use)):
        # Pasted output does not say which card a port is on.
        in_use = {card.pci for card in host.survey.cards}
    for card in host.survey.cards:
        if card.kind != PHYSICAL or card.pci not in in_use:
            continue
        above = card.bottleneck
        if above and above.is_below_maximum and not above.matches_the_fastest_slots:
            seen = "a PCIe link between the card's switch and the processor"
            fix = f"reseat the riser or its cable; lspci -PP -s {card.pci} names the bridges on the way"
            yield _slow_link(card.pci, above, seen, fix)
        elif card.pcie.is_below_maximum:
            yield _slow_link(card.pci, card.pcie, "PCIe", WIDER_SLOT)


def _slow_link(pci: str, link: PcieLink, what: str, fix: str) -> Finding:
    seen, wanted = (
        f"{what} runs at {link.speed_gts:g} GT/s x{link.width}",
        f"{link.max_speed_gts:g} GT/s x{link.max_width}",
    )
    return Finding("pcie-degraded", pci, seen, wanted, fix, WARNING)
