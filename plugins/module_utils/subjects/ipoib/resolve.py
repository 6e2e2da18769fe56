"""Works out the interface for each request: its port, whether it is a parent or a child, and its name."""

from typing import Dict, List, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import MEMBERSHIP_BIT, Port
from ...devices.selection import PortRequest, is_excluded, lists_ports, matching, request_for
from ...network.backends.base import Backend
from ...network.compare import other_owner
from ...network.facts import NetworkFacts
from ...network.interface import CONNECTED, DATAGRAM, LARGEST_MTU, Interface, host_part, slot_of
from ...network.links import Link
from .findings import datagram_only, missing
from .request import Request


def fitting_ports(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest]) -> List[Port]:
    if any(request.match):
        return matching(request.match, ports, wanted)
    allowed = (port for port in ports if not is_excluded(port, wanted))
    return [port for port in allowed if request_for(port, wanted) or not lists_ports(wanted)]


def records_with(request: Request, facts: NetworkFacts) -> List[Interface]:
    """The interfaces to which Linkup has given any of these addresses."""
    ips = set(map(host_part, request.address))
    return [each for each in facts.recorded if not ips.isdisjoint(map(host_part, each.addresses))]


def choose_port(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest], facts: NetworkFacts) -> Port:
    """Chooses the port. An address stays on its port, or in its slot, when a cable is pulled or a card replaced."""
    fitting = fitting_ports(request, ports, wanted)
    if not fitting:
        fix = "correct the match in rdma_ipoib or rdma_ports, or fit the card"
        seen = f"no port is there for {request.address[0]} ({request.match})"
        raise Refusal(Finding("ipoib-missing", WHOLE_HOST, seen, "an InfiniBand port", fix))
    records = records_with(request, facts)
    holders = {each.guid for each in records}
    swapped = [each for each in records if facts.parent_on(each.guid) is None]
    in_use = {each.guid for each in facts.recorded}
    return max(
        fitting,
        key=lambda port: (
            port.is_infiniband and port.guid in holders,
            any(facts.is_in_slot_of(each, port) for each in swapped),
            port.is_infiniband,
            request.pkey is None or has_key(port, request.pkey),
            port.guid in in_use,
            port.has_link,
        ),
    )


def has_key(port: Port, pkey: int) -> bool:
    return any(int(key, 16) & ~MEMBERSHIP_BIT == pkey for key in port.pkeys or ())


def resolve(
    requests: Sequence[Request], ports: Sequence[Port], wanted: Sequence[PortRequest], backend: Backend
) -> List[Interface]:
    """The interfaces, parents first. A child's parent is added with no address, unless someone else configures it."""
    facts = backend.facts
    found: Dict[str, Interface] = {}
    for request in requests:
        port = choose_port(request, ports, wanted, facts)
        parent = facts.parent_on(port.guid)
        if parent is None or port.guid is None:
            raise Refusal(missing(port))
        if request.mode == CONNECTED and parent.offers_connected is False:
            raise Refusal(datagram_only(port.name, parent, f"the entry for {request.address[0]}"))
        interface = _with_slot(_interface(request, port.guid, parent, backend), port, facts)
        earlier = found.get(interface.identity)
        if earlier and earlier.addresses:
            seen = f"the entries for {earlier.addresses[0]} and {request.address[0]} both mean {interface.name}"
            fix = "list both addresses in one entry, or give each entry a match for its port"
            raise Refusal(Finding("ipoib-conflict", port.name, seen, "one entry for each interface", fix))
        found[interface.identity] = interface
        bare = _interface(Request([]), port.guid, parent, backend)
        record = facts.record_of(port.guid, None)
        if not other_owner(parent._replace(addresses=[]) if record else parent, facts):
            found.setdefault(bare.identity, bare)
    return [found[identity] for identity in sorted(found)]


def _interface(request: Request, guid: str, parent: Link, backend: Backend) -> Interface:
    # The parent is on whichever partition is first in the port's table, and the kernel allows no child there.
    pkey = None if request.pkey == parent.pkey else request.pkey
    mtu = request.mtu or (None if request.mode == DATAGRAM else LARGEST_MTU[CONNECTED])
    interface = Interface(backend.name, guid, pkey, parent.name, parent.name, request.mode, mtu, list(request.address))
    if pkey is None:
        return interface
    name = backend.child_name(parent.name, interface.key)
    if backend.names_children_freely:
        record = backend.facts.record_of(guid, pkey)
        present = [link.name for link in backend.facts.children_on(guid) if link.pkey == pkey]
        if record:
            name = record.name
        elif present and name not in present:
            name = present[0]
    return interface._replace(name=name)


def _with_slot(interface: Interface, port: Port, facts: NetworkFacts) -> Interface:
    """Adds the slot. If only the slot differs from the record, the record stays, so the interface is not restarted."""
    same = (each for each in facts.recorded if each._replace(slot=None) == interface)
    return next(same, interface._replace(slot=slot_of(port)))
