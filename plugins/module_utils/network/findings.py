"""Compares an interface with the kernel's state, and describes what is wrong."""

from typing import Optional, Sequence

from ..base.finding import WHOLE_HOST, Finding
from ..devices.ports import Port
from .backends.choice import BACKENDS
from .facts import DUPLICATE, NOT_CONFIGURED, NetworkFacts
from .interface import DATAGRAM, HEADER_BYTES, Interface
from .links import Link
from .routing import ARP_SETTINGS, routes_of, rules_of


def port_name(ports: Sequence[Port], guid: Optional[str]) -> str:
    return next((port.name for port in ports if guid and port.guid == guid), WHOLE_HOST)


def describe_interface(interface: Interface) -> str:
    parts = [
        *(interface.addresses or ["no address"]),
        f"P_Key {interface.pkey:#06x}" if interface.pkey else "",
        f"VLAN {interface.vlan}" if interface.vlan else "",
        "" if interface.is_ethernet else interface.mode,
        f"MTU {interface.mtu}" if interface.mtu else "",
        *(f"gateway {gateway}" for gateway in interface.gateways),
        *(f"route to {network}" for network in interface.routes),
        f"routing table {interface.table}" if interface.table else "",
    ]
    return ", ".join(filter(None, parts))


def misconfiguration(interface: Interface, facts: NetworkFacts, ports: Sequence[Port]) -> Optional[Finding]:
    """What the link lacks, or None. An address that others added, such as a floating one, is no fault."""
    link, backend = facts.link_of(interface), BACKENDS[interface.backend]
    fix = f"run linkup.rdma.provision; if that does not help, read the log of {backend.title}"
    if link is None:
        seen = f"{interface.name} does not exist"
    elif link.up is False:
        seen = f"{link.name} is down"
    elif backend.waits_for_carrier and not link.carrier:
        return None
    elif link.mode not in (None, interface.mode):
        seen = f"{link.name} is in {link.mode} mode"
    elif link.addresses is not None and not set(interface.addresses) <= set(link.addresses):
        seen = f"{link.name} has {', '.join(link.addresses) or 'no address'}"
    # Until it has joined, an IPoIB interface does not know its network's MTU.
    elif (link.carrier or interface.is_ethernet) and link.mtu and interface.mtu and link.mtu != interface.mtu:
        seen = f"{link.name} has MTU {link.mtu}"
        if interface.mode == DATAGRAM and link.mtu < interface.mtu:
            fix = (
                f"provision; if the MTU stays, the partition's is {link.mtu + HEADER_BYTES}: "
                "raise its ipoib.mtu and restart opensm, which a reload does not replace, or lower this mtu"
            )
    else:
        seen = _routing_difference(interface, link, facts)
    if not seen:
        return None
    return Finding(
        facts.code(NOT_CONFIGURED), port_name(ports, interface.guid), seen, describe_interface(interface), fix
    )


def _routing_difference(interface: Interface, link: Link, facts: NetworkFacts) -> str:
    if not interface.table:
        return ""
    routes = [route for route in routes_of(interface) if link.routes is not None and route not in link.routes]
    rules = [rule for rule in rules_of(interface) if facts.rules is not None and rule not in facts.rules]
    arp = [key for key, value in ARP_SETTINGS.items() if (link.arp or {}).get(key, value) != value]
    lacking = [
        *(f"the route {route}" for route in routes),
        *(f"the rule from {rule.source}" for rule in rules),
        *(f"{key}={ARP_SETTINGS[key]}" for key in arp),
    ]
    return f"{link.name} lacks {', '.join(lacking)}" if lacking else ""


def duplicate(facts: NetworkFacts, subject: str, seen: str) -> Finding:
    return Finding(facts.code(DUPLICATE), subject, seen, "each address once", "give one of them another address")
