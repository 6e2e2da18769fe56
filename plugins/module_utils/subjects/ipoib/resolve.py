"""Works out the interface for each request: its port, whether it is a parent or a child, and its name."""

from typing import Dict, List, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import MEMBERSHIP_BIT, Port
from ...devices.selection import PortRequest
from ...network.backends.base import Backend
from ...network.compare import other_owner, with_tables
from ...network.facts import NetworkFacts
from ...network.interface import CONNECTED, DATAGRAM, LARGEST_MTU, Interface, slot_of
from ...network.links import Link
from ...network.placement import fitting_ports, records_with
from ...network.routing import shares_a_subnet
from .findings import datagram_only, missing
from .request import Request


def choose_port(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest], facts: NetworkFacts) -> Port:
    """Chooses the port. An address stays on its port, or in its slot, when a cable is pulled or a card replaced."""
    fitting = fitting_ports(request.match, ports, wanted)
    if not fitting:
        fix = "correct the match in rdma_ipoib or rdma_ports, or fit the card"
        seen = f"no port is there for {request.address[0]} ({request.match})"
        raise Refusal(Finding("ipoib-missing", WHOLE_HOST, seen, "an InfiniBand port", fix))
    records = records_with(request.address, facts)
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
        interface = _interface(request, port.guid, parent, backend)._replace(slot=slot_of(port))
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
    interfaces = [found[identity] for identity in sorted(found)]
    return with_tables(interfaces, lambda each: shares_a_subnet(each, interfaces), facts)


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
