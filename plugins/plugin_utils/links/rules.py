"""Rules about whether a wanted port is there, has a link, and is fast enough."""

from collections.abc import Iterator

from ...module_utils.finding import WARNING, WHOLE_HOST, Finding
from ...module_utils.hardware import PHYSICAL
from ...module_utils.selection import unmatched
from ..rack import Host

_LINK = "a physical link"


def missing_ports(host: Host) -> Iterator[Finding]:
    ports = host.survey.ports
    missing = unmatched(ports, host.settings.port_requests)
    if missing:
        present = "; ".join(f"{port.name} ({port.model}, {port.pci}, port {port.connector})" for port in ports)
        yield Finding(
            "port-not-found",
            WHOLE_HOST,
            f"the host has {present or 'no port'}",
            "a port with " + " and one with ".join(str(request.match) for request in missing),
            "correct the match in rdma_ports, or fit the card",
        )


def links_down(host: Host) -> Iterator[Finding]:
    for port, _, _ in host.wanted_ports:
        if port.state != "DOWN" or port.has_link:
            continue
        seen = f"the port is DOWN, physical state {port.physical_state or 'unknown'}"
        if port.link_layer == "Ethernet":
            fix = "bring its network interface up (ip link set NAME up), then check the cable and the switch port"
            yield Finding("ethernet-link-down", port.name, seen, _LINK, fix)
        elif port.physical_state == "Disabled":
            fix = f"ibportstate -C {port.device} -P {port.port} -D 0 {port.port} enable"
            yield Finding("port-disabled", port.name, seen, _LINK, fix)
        else:
            fix = "reseat or replace the cable, and check that the far end is on, enabled and in InfiniBand mode"
            yield Finding("link-polling", port.name, seen, _LINK, fix)


def slow_links(host: Host) -> Iterator[Finding]:
    for port, _, min_rate in host.wanted_ports:
        # The rate of a port that is not ACTIVE is stale, or a placeholder.
        if port.is_active and min_rate and port.rate_gbps and port.rate_gbps < min_rate:
            fix = "replace the cable, or check the speed and width of the switch port"
            seen = f"the link runs at {port.rate_gbps:g} Gb/s"
            yield Finding("link-degraded", port.name, seen, f"at least {min_rate:g} Gb/s", fix, WARNING)


def slow_slots(host: Host) -> Iterator[Finding]:
    in_use = {wanted.port.card for wanted in host.wanted_ports}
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
                "reseat the card, move it to a wider or newer slot, or change the lane split in the BIOS",
                WARNING,
            )
