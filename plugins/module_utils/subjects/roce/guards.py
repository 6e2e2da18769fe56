"""Keeps Linkup off the links that a host is managed through."""

from typing import Iterable, List, Optional, Sequence

from ...base.finding import Finding, Refusal
from ...devices.ports import Port
from ...maintenance.connection import carrying_interfaces, interfaces_under
from ...network.apply import refuse_diversion, risk_to_connection
from ...network.compare import Work
from ...network.facts import NetworkFacts
from ...network.findings import port_name
from ...network.links import Link

CUTS_CONNECTION = "roce-cuts-connection"


def default_route_risk(link: Optional[Link], facts: NetworkFacts) -> Optional[str]:
    """Says so if the default route runs over this link, over one of its VLANs, or over its bond or bridge."""
    if link is None:
        return None
    above = [link.name, link.master, *(child.name for child in facts.links if child.parent == link.name)]
    return None if set(facts.default_interfaces).isdisjoint(above) else f"the default route runs over {link.name}"


def preferring_rails(ports: Sequence[Port], facts: NetworkFacts) -> List[Port]:
    """Leaves out the ports with the default route, unless the host has no other."""
    return [port for port in ports if not default_route_risk(facts.parent_on(port.guid), facts)] or list(ports)


def planned_risk(links: Iterable[Link], ports: Sequence[Port], facts: NetworkFacts) -> Optional[Finding]:
    """What a survey shows. Only the host can tell which link carries the SSH connection."""
    risks = ((link, default_route_risk(link, facts)) for link in links)
    return next((_refusal(link, seen, ports) for link, seen in risks if seen), None)


def check_links(links: Sequence[Link], ports: Sequence[Port], facts: NetworkFacts, allowed: bool) -> bool:
    """Whether one of these links carries the default route or this connection. Refuses that unless it is `allowed`."""
    carrying = carrying_interfaces()
    below_default = {lower for name in facts.default_interfaces for lower in interfaces_under(name)}
    for link in links:
        seen = risk_to_connection(link, carrying, facts)
        if link.name in below_default or link.routes is None:
            seen = f"the default route {'may run' if link.routes is None else 'runs'} over {link.name}"
        if seen and allowed:
            return True
        if seen:
            raise Refusal(_refusal(link, seen, ports))
    return False


def check_work(work: Work, ports: Sequence[Port], allowed: bool) -> bool:
    """As `check_links`, and also for the new subnets and routes."""
    is_risky = check_links(work.changed_links(), ports, work.backend.facts, allowed)
    try:
        refuse_diversion(work, ports)
    except Refusal:
        if not allowed:
            raise
        return True
    return is_risky


def _refusal(link: Link, seen: str, ports: Sequence[Port]) -> Finding:
    fix = "leave this port out, or set rdma_roce_management_link: allow"
    return Finding(CUTS_CONNECTION, port_name(ports, link.guid), seen, "a link that only RDMA uses", fix)
