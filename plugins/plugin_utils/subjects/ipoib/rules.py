"""Rules about IPoIB interfaces. All but `differences_from_inventory` and `cut_subnets` need no inventory."""

import re
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, INFO, WARNING, WHOLE_HOST, Finding, Refusal
from ....module_utils.devices.ports import MEMBERSHIP_BIT
from ....module_utils.network.findings import misconfiguration, port_name
from ....module_utils.network.links import Link
from ....module_utils.subjects.drivers.api import DRIVER_FACTS, IPOIB_MODULE
from ....module_utils.subjects.ipoib.compare import compare
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.ipoib.findings import datagram_only, missing, not_joined
from ....module_utils.subjects.ipoib.resolve import has_key
from ...core.cluster import Cluster, Host
from ..opensm.api import Deployment, partitions_stated
from .addresses import Member, duplicate_addresses, not_configured, unequal_mtus
from .networks import Networks
from .requests import desired_of, network_of
from .subnets import cuts
from .variables import IpoibSettings

# Only the broadcast group counts: joins of other groups, and those marked sendonly, fail on healthy fabrics too.
_BROADCAST_JOIN = re.compile(
    r"(\S+): multicast join failed for ff1[0-9a-f]:401b:([0-9a-f]{4}):(?:0000:){3}ffff:ffff, status -[0-9]+"
)


def missing_interfaces(host: Host) -> Iterator[Finding]:
    facts, loaded = IPOIB_FACTS.of(host.survey), DRIVER_FACTS.of(host.survey).modules.loaded
    if loaded is None or IPOIB_MODULE in loaded or facts.links:
        return
    expected = any(name.startswith("ib") for claim in facts.claims for name in claim.names)
    for port in (wanted.port for wanted in host.wanted_ports if wanted.port.is_infiniband):
        recorded = any(interface.guid == port.guid for interface in facts.recorded)
        yield missing(port, ERROR if recorded else WARNING if expected else INFO)


def failed_joins(host: Host) -> Iterator[Finding]:
    facts, logs = IPOIB_FACTS.of(host.survey), host.survey.logs
    lines = (*(logs.kernel or ()), *(logs.pasted or ()))
    logged = {found[1]: found for found in map(_BROADCAST_JOIN.search, lines) if found}
    active = {port.guid: port for port in host.survey.ports if port.is_active and port.guid}
    recorded = {each.name: each for each in facts.recorded}
    for link in facts.links:
        port, record, line = active.get(link.guid or ""), recorded.get(link.name), logged.get(link.name)
        if port is None or not link.up or link.carrier is not False or (record and not record.addresses):
            continue
        severity = ERROR if link.addresses or record else WARNING
        if link.pkey and port.pkeys is not None and not has_key(port, link.pkey):
            seen = f"{link.name} is on the partition {link.pkey:#06x}, and the port does not have that key"
            fix = "add the port to that partition on the subnet manager, or remove the interface"
            yield Finding("pkey-missing", port.name, seen, f"the key {link.pkey:#06x}", fix, severity)
        else:
            yield not_joined(port.name, link, severity, line[0] if line else "")
    # A log alone cannot tell whether a later attempt succeeded.
    for name, line in logged.items() if not host.survey.all_ports else ():
        if all(link.carrier is None for link in facts.links if link.name == name):
            finding = not_joined(WHOLE_HOST, Link(name, pkey=int(line[2], 16) & ~MEMBERSHIP_BIT), WARNING)
            yield finding._replace(seen=f"the kernel logged: {line[0]}")


def unsupported_modes(host: Host) -> Iterator[Finding]:
    facts = IPOIB_FACTS.of(host.survey)
    for link in (link for link in facts.links if link.offers_connected is False):
        ours = any(facts.link_of(each) == link for each in facts.recorded)
        for claim in (claim for claim in facts.claims if claim.connected and claim.covers(link) and not ours):
            finding = datagram_only(port_name(host.survey.ports, link.guid), link, claim.path)
            # Some network managers go on in datagram mode; NetworkManager gives up.
            yield finding._replace(severity=WARNING if link.addresses else ERROR)


def differences_from_files(host: Host) -> Iterator[Finding]:
    facts = IPOIB_FACTS.of(host.survey)
    for interface in (each for each in facts.recorded if facts.parent_on(each.guid)):
        if finding := misconfiguration(interface, facts, host.survey.ports):
            yield finding


def differences_from_inventory(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    hosts = [
        host
        for host in cluster.hosts.values()
        if IpoibSettings.of(host.settings).ipoib and IPOIB_FACTS.of(host.survey).backends is not None
    ]
    if not hosts:
        return
    networks = Networks(cluster.inventory)
    for host in hosts:
        try:
            work = compare(desired_of(host, networks), host.survey.ports, IPOIB_FACTS.of(host.survey))
        except Refusal as refusal:
            yield host.name, refusal.finding
            continue
        if finding := not_configured(work, host):
            yield host.name, finding


def cut_subnets(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    if any(IpoibSettings.of(host.settings).ipoib for host in cluster.hosts.values()) and partitions_stated(
        cluster.inventory
    ):
        for cut in cuts(Deployment.of(cluster)):
            yield from ((name, cut.finding) for name in sorted(cut.hosts) if name in cluster.hosts)


def duplicates(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    return duplicate_addresses(cluster, network_of)


def mtus(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    members = (
        Member(host.name, port_name(host.survey.ports, link.guid), link.name, link.mtu, link.addresses or [], link.pkey)
        for host in cluster.hosts.values()
        for link in network_of(host).links
        if link.carrier and link.mtu
    )
    return unequal_mtus(members, "give all of them one MTU and one mode")
