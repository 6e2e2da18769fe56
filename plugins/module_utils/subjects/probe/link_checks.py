"""Names the faults that sysfs shows, with the codes that the playbooks and linkup doctor give them."""

from typing import Iterator, Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding
from ...devices import links, unusable_ports
from ...devices.cards import Card
from ...devices.port_record import Located
from ...devices.ports import Port
from ...devices.selection import PortRequest, wanted_ports

_ASK_DOCTOR = "linkup doctor names the cause"


def check_links(
    cards: Sequence[Card],
    ports: Sequence[Port],
    requests: Sequence[PortRequest],
    located: Located,
    left_out: Sequence[Port] = (),
) -> Iterator[Finding]:
    yield from _missing(cards, ports, requests, located, left_out)
    swapped = {each.subject: each for each in links.swapped_cables(ports, requests, located.present, {})}
    for wanted in wanted_ports(ports, requests, located.present):
        port, recorded = wanted.port, located.present.get(wanted.port.name)
        finding = (
            links.mode_changed(wanted, recorded)
            or unusable_ports.fault_of(wanted, requests)
            or links.link_down(port, cards)
            or _not_activated(port)
            or swapped.get(port.name)
            or links.link_slow(wanted, recorded)
        )
        if finding:
            yield finding


def _missing(
    cards: Sequence[Card],
    ports: Sequence[Port],
    requests: Sequence[PortRequest],
    located: Located,
    left_out: Sequence[Port],
) -> Iterator[Finding]:
    if located.missing and not cards and not ports:
        seen, fix = "no RDMA card is on the PCI bus", "look for PCIe errors in dmesg, then reseat or replace the card"
        yield Finding("adapter-not-found", WHOLE_HOST, seen, "every port that provision has proven", fix)
        return
    without_device = {card.pci: card for card in cards if not card.devices}
    for lost in links.lost_cards(located.missing):
        if lost.subject in without_device:
            seen = f"the {without_device[lost.subject].model} is on the bus, but has no RDMA device"
            yield Finding("rdma-driver-not-loaded", lost.subject, seen, "an RDMA device for the card", _ASK_DOCTOR)
        else:
            yield lost
    unmet = links.unexplained_shortfalls(ports, requests, located.missing)
    explained, unmet = unusable_ports.explain(unmet, left_out, requests)
    yield from explained
    if unmet or not (ports or located.missing):
        wanted = " and ".join(map(str, unmet)) or "an RDMA port"
        seen = f"the host has {', '.join(port.name for port in ports) or 'no RDMA port'}"
        fix = "compare with what ibstat lists; if the card is not there, load its driver"
        finding = Finding("port-not-found", WHOLE_HOST, seen, wanted, fix)
        yield unusable_ports.with_uncounted(finding, unmet, [*ports, *left_out])


def _not_activated(port: Port) -> Optional[Finding]:
    if not (port.is_infiniband and port.state in ("INIT", "ARMED")):
        return None
    seen = f"the link is up, and the port stays in {port.state}: no subnet manager has set it up"
    return Finding("no-subnet-manager", port.name, seen, "an ACTIVE port", "start a subnet manager, or read its log")
