"""Works out the interface for each request: its port, whether it is a VLAN, and its name."""

from typing import Dict, List, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from ...devices.selection import PortRequest
from ...network.backends.base import Backend
from ...network.compare import with_tables
from ...network.facts import NetworkFacts
from ...network.interface import ETHERNET, LONGEST_NAME, Interface, slot_of
from ...network.links import Link
from ...network.placement import fitting_ports, records_with
from .facts import ethernet_ports
from .guards import preferring_rails
from .request import Request

MISSING = "roce-missing"


def resolve(
    requests: Sequence[Request], ports: Sequence[Port], wanted: Sequence[PortRequest], backend: Backend
) -> List[Interface]:
    """The interfaces, parents first. A VLAN's parent is added with no address, unless it has an entry of its own."""
    facts = backend.facts
    found: Dict[str, Interface] = {}
    bare: Dict[str, Interface] = {}
    for request in requests:
        port = choose_port(request, ports, wanted, facts)
        parent = _parent(port, facts)
        interface = _interface(request, port, parent, backend)
        if interface.identity in found:
            earlier = found[interface.identity].addresses[0]
            seen = f"the entries for {earlier} and {request.address[0]} both mean {interface.name}"
            fix = "give each entry a match for its own port, or list both addresses in one entry"
            raise Refusal(Finding("roce-conflict", port.name, seen, "one entry for each interface", fix))
        found[interface.identity] = interface
        own = _interface(Request(), port, parent, backend)
        bare[own.identity] = own
    found = {**bare, **found}
    interfaces = [_with_room_for_vlans(found[each], list(found.values()), ports) for each in sorted(found)]
    several = sum(bool(each.addresses) for each in interfaces) > 1
    return with_tables(interfaces, lambda each: bool(each.addresses and (several or each.gateways)), facts)


def choose_port(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest], facts: NetworkFacts) -> Port:
    """Never guesses among several ports, since each rail is cabled to a network of its own."""
    fitting, address = fitting_ports(request.match, ports, wanted), request.address[0]
    ethernet = ethernet_ports(fitting)
    if not ethernet:
        seen = f"no port is there for {address} ({request.match})"
        fix = "correct the match in rdma_roce, or fit the card"
        if fitting:
            seen, fix = (
                f"the port for {address} is not in Ethernet mode",
                "set mode: eth in rdma_ports, and activate it",
            )
        raise Refusal(Finding(MISSING, fitting[0].name if fitting else WHOLE_HOST, seen, "an Ethernet port", fix))
    records = records_with(request.address, facts)
    in_place = [
        port for port in ethernet if any(each.guid == port.guid or facts.is_in_slot_of(each, port) for each in records)
    ]
    if records and not in_place and not _names_one_port(request):
        seen = f"the port {records[0].guid}, which has {address}, is missing or no longer matches"
        fix = "refit or replace the card; to move the address, give its entry a match with the new PCI address"
        raise Refusal(Finding(MISSING, WHOLE_HOST, seen, "the address on its own slot", fix))
    candidates = in_place[:1] or preferring_rails(ethernet, facts)
    if len(candidates) > 1:
        seen = f"{len(candidates)} ports fit the entry for {address}: {', '.join(port.name for port in candidates[:8])}"
        example = f'pci: "{candidates[0].pci}"' if candidates[0].pci else f"device: {candidates[0].device}"
        raise Refusal(Finding("roce-conflict", WHOLE_HOST, seen, "one port", f"give it a match, as in {{{example}}}"))
    return candidates[0]


def _names_one_port(request: Request) -> bool:
    match = request.match
    return any(len(values) == 1 for values in (match.pci, match.guid, match.device, match.name))


def _parent(port: Port, facts: NetworkFacts) -> Link:
    if port.members:
        seen, fix = "the port is a bond", "give the bond its address where you define it; rdma_roce_qos still applies"
        raise Refusal(Finding("roce-conflict", port.name, seen, "a port with an interface of its own", fix))
    parent = facts.parent_on(port.guid)
    if parent is None:
        fix = "turn RoCE on for the card, and keep its interface in the host's own network namespace"
        raise Refusal(Finding(MISSING, port.name, "the port has no network interface", "an Ethernet interface", fix))
    return parent


def _interface(request: Request, port: Port, parent: Link, backend: Backend) -> Interface:
    guid = parent.guid or ""
    return Interface(
        backend=backend.name,
        guid=guid,
        pkey=None,
        name=_vlan_name(parent, request.vlan, backend.facts) if request.vlan else parent.name,
        parent=parent.name,
        mode=ETHERNET,
        mtu=request.mtu,
        addresses=list(request.address),
        slot=slot_of(port),
        vlan=request.vlan,
        gateways=tuple(request.gateway),
        routes=tuple(request.routes),
    )


def _vlan_name(parent: Link, vlan: int, facts: NetworkFacts) -> str:
    """The kernel allows one interface for each VLAN, so one that exists keeps its name."""
    # Of a long name it is the end that tells two ports apart.
    room = LONGEST_NAME - len(f".{vlan}")
    name = f"{parent.name if len(parent.name) <= room else 'en' + parent.name[2 - room :]}.{vlan}"
    return next((link.name for link in facts.children_on(parent.guid or "") if link.vlan == vlan), name)


def _with_room_for_vlans(interface: Interface, interfaces: Sequence[Interface], ports: Sequence[Port]) -> Interface:
    needed = max((each.mtu or 0 for each in interfaces if each.vlan and each.guid == interface.guid), default=0)
    if interface.is_child or not needed:
        return interface
    if interface.mtu and interface.mtu < needed:
        seen = f"{interface.name} would have MTU {interface.mtu}, and a VLAN on it {needed}"
        subject = next(port.name for port in ports if port.guid == interface.guid)
        raise Refusal(Finding("roce-conflict", subject, seen, "room for the VLAN", f"set its mtu to {needed}"))
    return interface._replace(mtu=interface.mtu or needed)
