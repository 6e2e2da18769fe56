"""Turns requests into interfaces: which port, parent or child, and by what name."""

import re
from typing import Dict, List, Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import MEMBERSHIP_BIT, Port
from ...devices.selection import PortRequest, is_excluded, lists_ports, matching, request_for
from . import troubles
from .facts import Facts
from .interface import NAME, Interface, slot_of
from .links import Link
from .managers.base import Manager
from .request import CONNECTED, DATAGRAM, LARGEST_MTU, Request, host_part


def fitting_ports(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest]) -> List[Port]:
    if any(request.match):
        return matching(request.match, ports, wanted)
    allowed = (port for port in ports if not is_excluded(port, wanted))
    return [port for port in allowed if request_for(port, wanted) or not lists_ports(wanted)]


def records_with(request: Request, facts: Facts) -> List[Interface]:
    """The interfaces to which Linkup has given any of these addresses."""
    ips = set(map(host_part, request.address))
    return [each for each in facts.recorded if not ips.isdisjoint(map(host_part, each.addresses))]


def choose_port(request: Request, ports: Sequence[Port], wanted: Sequence[PortRequest], facts: Facts) -> Port:
    """An address stays on its port, or else in its slot, so that neither a pulled cable nor a new card moves it."""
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
    requests: Sequence[Request], ports: Sequence[Port], wanted: Sequence[PortRequest], manager: Manager
) -> List[Interface]:
    """Parents come before their children. A child's parent is brought up bare, unless someone else looks after it."""
    facts = manager.facts
    found: Dict[str, Interface] = {}
    for request in requests:
        port = choose_port(request, ports, wanted, facts)
        parent = facts.parent_on(port.guid)
        if parent is None or port.guid is None:
            raise Refusal(troubles.missing(port))
        if request.mode == CONNECTED and parent.offers_connected is False:
            raise Refusal(troubles.datagram_only(port.name, parent, f"the entry for {request.address[0]}"))
        interface = _with_slot(_interface(request, port.guid, parent, manager), port, facts)
        earlier = found.get(interface.identity)
        if earlier and earlier.addresses:
            seen = f"the entries for {earlier.addresses[0]} and {request.address[0]} both mean {interface.name}"
            fix = "list both addresses in one entry, or give each entry a match for its port"
            raise Refusal(Finding("ipoib-conflict", port.name, seen, "one entry for each interface", fix))
        found[interface.identity] = interface
        bare = _interface(Request([]), port.guid, parent, manager)
        record = facts.record_of(port.guid, None)
        if not other_owner(parent._replace(addresses=[]) if record else parent, facts):
            found.setdefault(bare.identity, bare)
    interfaces = [found[identity] for identity in sorted(found)]
    for interface in interfaces:
        objection = manager.objection(interface) or _unusable_name(interface, interfaces)
        if objection:
            seen = f"{manager.title} cannot configure {interface.name}: {objection}"
            fix = "fix that, or choose another manager with rdma_ipoib_manager"
            subject = troubles.port_name(ports, interface.guid)
            raise Refusal(Finding("ipoib-manager-unsupported", subject, seen, troubles.spell(interface), fix))
    return interfaces


def other_owner(link: Link, facts: Facts) -> Optional[str]:
    """The sign that someone else has configured this interface, which Linkup has not."""
    claim = next((claim for claim in facts.claims if claim.covers(link)), None)
    if link.master:
        return f"is part of {link.master}"
    if claim:
        return f"is configured by {claim.path}"
    if link.addresses:
        return f"has {', '.join(link.addresses)}, which Linkup did not set"
    return "was not created by Linkup" if link.parent else None


def _interface(request: Request, guid: str, parent: Link, manager: Manager) -> Interface:
    # The parent is on whichever partition is first in the port's table, and the kernel allows no child there.
    pkey = None if request.pkey == parent.pkey else request.pkey
    mtu = request.mtu or (None if request.mode == DATAGRAM else LARGEST_MTU[CONNECTED])
    interface = Interface(manager.name, guid, pkey, parent.name, parent.name, request.mode, mtu, list(request.address))
    if pkey is None:
        return interface
    name = manager.child_name(parent.name, interface.key)
    if manager.names_children_freely:
        record = manager.facts.record_of(guid, pkey)
        present = [link.name for link in manager.facts.children_on(guid) if link.pkey == pkey]
        if record:
            name = record.name
        elif present and name not in present:
            name = present[0]
    return interface._replace(name=name)


def _with_slot(interface: Interface, port: Port, facts: Facts) -> Interface:
    """An interface that is otherwise right stays as recorded: neither an upgrade nor a shifted address restarts it."""
    same = (each for each in facts.recorded if each._replace(slot=None) == interface)
    return next(same, interface._replace(slot=slot_of(port)))


def _unusable_name(interface: Interface, interfaces: Sequence[Interface]) -> Optional[str]:
    # Names go into files that shells and udev read.
    if not (re.fullmatch(NAME, interface.name) and re.fullmatch(NAME, interface.parent)):
        return "its name or its parent's has more than letters, digits and _.-"
    if sum(other.name == interface.name for other in interfaces) > 1:
        return "two interfaces would get this name, since the parents' names are long"
    return None
