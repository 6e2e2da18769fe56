"""What differs between the wanted RoCE interfaces and the host."""

from typing import NamedTuple, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from ...devices.selection import PortRequest
from ...network.backends.choice import AUTO
from ...network.backends.networkd import Networkd
from ...network.compare import Work, backend_for, compare_interfaces
from ...network.facts import NetworkFacts
from ...network.findings import port_name
from ...network.routing import routes_of
from .guards import CUTS_CONNECTION
from .request import Request
from .resolve import resolve


class Desired(NamedTuple):
    requests: Sequence[Request]
    ports: Sequence[PortRequest] = ()
    backend: str = AUTO
    adopt: bool = False


def compare(desired: Desired, ports: Sequence[Port], facts: NetworkFacts) -> Work:
    backend = backend_for(facts, desired.backend, bool(desired.requests))
    work = compare_interfaces(resolve(desired.requests, ports, desired.ports, backend), backend, ports, desired.adopt)
    _refuse_to_drop_default_route(work, ports)
    _refuse_to_lose_vlans(work, ports)
    return work


def _refuse_to_lose_vlans(work: Work, ports: Sequence[Port]) -> None:
    """networkd makes a VLAN only from its parent's file. One that runs would stay, until the next boot."""
    own = {each.name for each in (*work.wanted, *work.retired)}
    parents = (each for each in work.started if each.name in work.adopted and not each.is_child)
    for new in parents if isinstance(work.backend, Networkd) else ():
        for link in (link for link in work.backend.facts.children_on(new.guid) if link.name not in own):
            seen = f"after taking over {new.name}, the next boot would not make its VLAN {link.name}"
            fix = f"give it an entry with vlan: {link.vlan} in rdma_roce, remove it, or leave this port out"
            raise Refusal(Finding("roce-conflict", port_name(ports, new.guid), seen, "all VLANs of the port", fix))


def _refuse_to_drop_default_route(work: Work, ports: Sequence[Port]) -> None:
    """The controller may be on the same subnet, so a rollback would not notice this loss."""
    for new in (each for each in work.started if each.name in work.adopted):
        link, kept = (
            work.backend.facts.link_of(new),
            {route.destination for route in routes_of(new) if route.is_default},
        )
        for route in (link.routes if link else None) or ():
            if route.is_default and route.destination not in kept:
                seen = f"taking over {new.name} would remove the host's default route"
                fix = (
                    f'match another port, or give its entry gateway: {route.gateway} and routes: "{route.destination}"'
                )
                raise Refusal(Finding(CUTS_CONNECTION, port_name(ports, new.guid), seen, "a default route", fix))


def unconfirmed_change() -> Finding:
    seen = "an earlier change to the management link was never confirmed, and the host is about to roll it back"
    fix = "wait until `systemctl status linkup-roce-rollback.timer` finds no such unit, and run again"
    return Finding("roce-rollback-pending", WHOLE_HOST, seen, "no change under way", fix)
