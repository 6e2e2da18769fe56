"""Every IPoIB address as a run leaves it: on which partition, and whether as a full member."""

from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils.base.finding import Refusal
from ....module_utils.devices.ports import MEMBERSHIP_BIT
from ....module_utils.network.interface import host_part
from ....module_utils.network.links import Link
from ....module_utils.subjects.ipoib.compare import compare
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.ipoib.resolve import choose_port
from ....module_utils.subjects.opensm.api import codes
from ...core.cluster import Host
from ..opensm.api import Deployment, MemberPort
from .networks import Networks
from .requests import desired_of, ports_by_guid, with_coming_keys
from .variables import IpoibSettings


class Membership(NamedTuple):
    """What the master SM has only as master does not count as `full`."""

    key: int
    full: bool


class Endpoint(NamedTuple):
    """`before` is None where the address is new or was not surveyed, and `after` where its port loses the key.

    One that is `stuck` stays on its interface, since this run cannot change the host. One that is
    `new` is on no interface of its surveyed host, and in none of its files."""

    host: str
    address: str
    before: Membership | None
    after: Membership | None
    in_inventory: bool
    stuck: bool = False
    new: bool = False

    @property
    def changes(self) -> bool:
        return self.new or self.before not in (None, self.after)


def endpoints(deployment: Deployment, networks: Networks) -> Iterator[Endpoint]:
    for name, settings in deployment.cluster.inventory.hosts.items():
        host = deployment.cluster.hosts.get(name)
        surveyed = list(_surveyed(host, networks)) if host else []
        yield from surveyed
        placed, guids = {host_part(each.address) for each in surveyed}, deployment.guids_of.get(name, ())
        for entry in IpoibSettings.of(settings).ipoib:
            resolved = networks.partition_of(entry, name, guids)
            if resolved and (after := _membership(resolved.partition.pkey, resolved.membership(name, guids))):
                unplaced = (address for address in entry.address if host_part(address) not in placed)
                yield from (Endpoint(name, address, None, after, in_inventory=True) for address in unplaced)


def _surveyed(host: Host, networks: Networks) -> Iterator[Endpoint]:
    facts = IPOIB_FACTS.of(host.survey)
    live = {host_part(address): (address, link) for link in facts.links for address in link.addresses or ()}
    if not (live or IpoibSettings.of(host.settings).ipoib):
        return
    ports = ports_by_guid(host)
    before = {ip: _held_now(host, link) for ip, (_, link) in live.items()}
    # Where each address would be if the host were left alone. A parent follows the first key of its port.
    left = {
        ip: _on_port(host, ports[link.guid], link.pkey if link.parent else None, networks)
        for ip, (_, link) in live.items()
        if link.guid in ports
    }
    wanted = _wanted(host, ports, networks)
    moves = any(ip in left and left[ip] != after for ip, (_, after) in wanted.items())
    if moves and not _can_change(host, networks):
        wanted = {}
    own = {host_part(address) for each in facts.recorded for address in each.addresses}
    for ip, (address, after) in wanted.items():
        yield Endpoint(host.name, address, before.get(ip), after, in_inventory=True, new=not (ip in live or ip in own))

    listed = {host_part(address) for entry in IpoibSettings.of(host.settings).ipoib for address in entry.address}
    for ip in sorted(left.keys() - wanted.keys()):
        if ip in listed:
            yield Endpoint(host.name, live[ip][0], before[ip], left[ip], in_inventory=True, stuck=True)
        # To take a host out of a partition is meant to cut it off, and an address left there must not prevent that.
        elif left[ip] and not (ip in own and IpoibSettings.of(host.settings).ipoib_is_set):
            held, port = before[ip], ports[live[ip][1].guid or ""]
            if held is None or _on_port(host, port, held.key, networks):
                yield Endpoint(host.name, live[ip][0], held, left[ip], in_inventory=False)


def _wanted(host: Host, ports: dict[str, MemberPort], networks: Networks) -> dict[str, tuple[str, Membership | None]]:
    """By IP address. Empty where the entries are refused."""
    try:
        desired = desired_of(host, networks)
    except Refusal:
        return {}
    chosen = (
        (each, choose_port(each, host.survey.ports, desired.ports, IPOIB_FACTS.of(host.survey)))
        for each in desired.requests
    )
    return {
        host_part(address): (address, _on_port(host, ports[port.guid], request.pkey, networks))
        for request, port in chosen
        if port.is_infiniband and port.guid in ports
        for address in request.address
    }


def _can_change(host: Host, networks: Networks) -> bool:
    try:
        compare(desired_of(host, networks), host.survey.ports, with_coming_keys(host, networks))
    except Refusal:
        return False
    return not host.failed


def _on_port(host: Host, port: MemberPort, key: int | None, networks: Networks) -> Membership | None:
    resolved = networks.by_key.get(key) if key else networks.first_on(host.name, [port])
    return _membership(resolved.partition.pkey, resolved.port_membership(host.name, port)) if resolved else None


def _membership(key: int, kind: str | None) -> Membership | None:
    return Membership(key, kind != codes.LIMITED) if kind else None


def _held_now(host: Host, link: Link) -> Membership | None:
    port = next((port for port in host.survey.ports if port.guid == link.guid and port.is_active), None)
    keys = {int(key, 16) for key in port.pkeys or ()} if port else set()
    if not (port and link.pkey) or keys.isdisjoint((link.pkey, link.pkey | MEMBERSHIP_BIT)):
        return None
    as_master = link.pkey == codes.DEFAULT_KEY and port.lid == port.sm_lid
    return Membership(link.pkey, link.pkey | MEMBERSHIP_BIT in keys and not as_master)
