"""Rules about the addresses of RoCE ports."""

from collections.abc import Iterator

from ....module_utils.base.finding import Finding, Refusal
from ....module_utils.devices.selection import is_excluded
from ....module_utils.network.findings import misconfiguration
from ....module_utils.network.interface import host_part
from ....module_utils.subjects.roce.compare import unconfirmed_change
from ....module_utils.subjects.roce.facts import ROCE_FACTS, ethernet_ports
from ...core.cluster import Cluster, Host
from ..ipoib.api import Member, duplicate_addresses, not_configured, unequal_mtus
from .desired import address_work, entries_with_ports, network_of
from .variables import RoceSettings


def differences(host: Host) -> Iterator[Finding]:
    """From the inventory, or where that is silent from the files that Linkup wrote."""
    facts = network_of(host)
    if RoceSettings.of(host.settings).roce_is_set and facts.backends is not None:
        try:
            work = address_work(host)
        except Refusal as refusal:
            yield refusal.finding
            return
        yield from filter(None, [work and not_configured(work, host)])
    else:
        present = (each for each in facts.recorded if facts.parent_on(each.guid))
        yield from filter(None, (misconfiguration(each, facts, host.survey.ports) for each in present))


def rails_without_link(host: Host) -> Iterator[Finding]:
    """A port that has never had a link is not yet one that must work, so no other rule reports it."""
    rails = {port.name: port for _, port in entries_with_ports(host) if not port.has_link}
    reported = {wanted.port.name for wanted in host.wanted_ports} if rails else set()
    for name, port in rails.items():
        link = network_of(host).parent_on(port.guid)
        if link and link.up and name not in reported and not is_excluded(port, host.settings.port_requests):
            seen, fix = f"{link.name} is in rdma_roce and has no carrier", "check the cable and the switch port"
            yield Finding("ethernet-link-down", name, seen, "a link", fix)


def unconfirmed(host: Host) -> Iterator[Finding]:
    if ROCE_FACTS.of(host.survey).unconfirmed:
        yield unconfirmed_change()


def duplicates(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Only on hosts with rails of Linkup's. Others may have private cables, all with the same addresses."""
    owners = {name for name, host in cluster.hosts.items() if network_of(host).recorded}
    return (each for each in (duplicate_addresses(cluster, network_of) if owners else ()) if each[0] in owners)


def mtus(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    members = (member for host in cluster.hosts.values() for member in _members(host))
    return unequal_mtus(members, "give all of them one MTU")


def _members(host: Host) -> Iterator[Member]:
    facts, entries = network_of(host), RoceSettings.of(host.settings).roce
    ports = {gid.netdev: port.name for port in ethernet_ports(host.survey.ports) for gid in port.gids or ()}
    stated = {host_part(address): each.mtu for each in facts.recorded for address in each.addresses}
    stated |= {host_part(address): entry.mtu for entry in entries for address in entry.address}
    for name, mtu, addresses in (*((each.name, each.mtu, each.addresses) for each in facts.links), *facts.other_links):
        if name in ports and mtu and addresses:
            own = next(filter(None, (stated.get(host_part(address)) for address in addresses)), None)
            yield Member(host.name, ports[name], name, mtu, addresses, stated=own)
