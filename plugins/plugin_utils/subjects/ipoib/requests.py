"""Builds the module's requests from a host's rdma_ipoib. Each is on a port that belongs to its partition."""

from ....module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import Match, is_excluded, matches
from ....module_utils.network.facts import NetworkFacts
from ....module_utils.network.interface import Interface
from ....module_utils.network.placement import fitting_ports, records_with
from ....module_utils.subjects.ipoib.compare import Desired
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.ipoib.request import Request
from ....module_utils.subjects.ipoib.resolve import choose_port
from ...core.cluster import Host
from ..opensm.api import MemberPort, ResolvedPartition, bare_port, is_awaited, member_ports
from .networks import Networks
from .variables import IpoibEntry, IpoibSettings


def desired_of(host: Host, networks: Networks) -> Desired:
    """What the host should have. Raises Refusal if an entry has no suitable port."""
    settings, ports = host.settings, ports_by_guid(host)
    requests = [_request(host, entry, networks, ports) for entry in IpoibSettings.of(settings).ipoib]
    return Desired(
        requests,
        settings.port_requests,
        IpoibSettings.of(settings).ipoib_manager,
        IpoibSettings.of(settings).ipoib_adopt,
    )


def network_of(host: Host) -> NetworkFacts:
    return IPOIB_FACTS.of(host.survey)


def ports_by_guid(host: Host) -> dict[str, MemberPort]:
    return {port.guid: port for port in member_ports(host.settings, host.survey.ports)}


def with_coming_keys(host: Host, networks: Networks) -> NetworkFacts:
    """The facts as they will be once the subnet managers have set the partitions.

    A parent follows the first P_Key of its port, and hosts are not surveyed again when that changes.
    """
    first = {guid: networks.first_on(host.name, [port]).partition.pkey for guid, port in ports_by_guid(host).items()}
    links = [
        link if link.parent else link._replace(pkey=first.get(link.guid or "", link.pkey))
        for link in IPOIB_FACTS.of(host.survey).links
    ]
    return IPOIB_FACTS.of(host.survey)._replace(links=links)


def _request(host: Host, entry: IpoibEntry, networks: Networks, ports: dict[str, MemberPort]) -> Request:
    """Fills in the partition's P_Key and MTU, and names the port where the host could not choose it alone."""
    wanted, facts = host.settings.port_requests, IPOIB_FACTS.of(host.survey)
    request, resolved = entry.as_request(), networks.named_by(entry)
    if resolved:
        request = request._replace(pkey=resolved.partition.pkey)
    records = records_with(request.address, facts)
    gone = [record for record in records if record.guid not in ports]
    for record in gone:
        _refuse_to_leave_missing_card(host, request, record)
    fitting = fitting_ports(request.match, host.survey.ports, wanted)
    successors = [port for port in fitting if any(_succeeds(host, port, record) for record in gone)]
    port = choose_port(request, successors or host.survey.ports, wanted, facts)
    if not (port.is_infiniband and port.guid):
        return request
    candidates = [each for each in fitting if each.is_infiniband and each.guid]
    if not entry.names_a_partition:
        among = [port] if records else candidates
        resolved = networks.first_on(host.name, [ports[each.guid or ""] for each in among])
    request = request._replace(mtu=entry.mtu or networks.largest_mtu(entry, resolved))

    members = [
        each for each in candidates if not resolved or resolved.port_membership(host.name, ports[each.guid or ""])
    ]
    if resolved and port not in members:
        # A partition that still lists the replaced card does not mean the address to go to another port.
        if not members or any(record.guid in resolved.guids for record in gone):
            raise Refusal(_not_member(host, request, port, resolved))
        port = choose_port(request, members, wanted, facts)
    if successors or members != candidates:
        return request._replace(match=request.match._replace(guid=(port.guid or "",)))
    return request


def _succeeds(host: Host, port: Port, record: Interface) -> bool:
    """Whether this port replaces the recorded one. The port record also knows a new card in another slot."""
    before = host.recorded.present.get(port.name)
    return before is not None and before.guid == record.guid


def _refuse_to_leave_missing_card(host: Host, request: Request, record: Interface) -> None:
    """Refuses to move an address off a missing card, unless the entry now matches another port."""
    proven = next((each.as_port() for each in host.recorded.missing if each.guid == record.guid), None)
    match = request.match
    if proven:
        waits = matches(match, proven, host.name_of(proven))
    else:
        port = _as_in_file(record)
        in_slot = Match(pci=match.pci, guid=match.guid, device=match.device)
        still_meant = matches(in_slot, port) and not _is_refilled(host, record)
        # Where the host has no record of the port, the interface's own file is all that says it belongs there.
        ports_recorded = host.survey.record.ports if host.survey.record else []
        unrecorded = all(each.guid != record.guid for each in ports_recorded)
        waits = still_meant and (
            not is_excluded(port, host.settings.port_requests) if unrecorded else is_awaited(host, port)
        )
    if waits:
        seen = f"the port {record.guid}, which has {record.addresses[0]}, is missing"
        fix = "refit or replace the card; to move the address, give its entry in rdma_ipoib a match for another port"
        raise Refusal(Finding("ipoib-missing", WHOLE_HOST, seen, "the address on its own slot", fix))


def _as_in_file(record: Interface) -> Port:
    pci, _, number = (record.slot or "").partition("/")
    return bare_port(record.guid)._replace(pci=pci or None, port=int(number or 0))


def _is_refilled(host: Host, record: Interface) -> bool:
    return any(IPOIB_FACTS.of(host.survey).is_in_slot_of(record, port) for port in host.survey.ports)


def _not_member(host: Host, request: Request, port: Port, resolved: ResolvedPartition) -> Finding:
    seen = f"{request.address[0]} is on {resolved.partition.name!r}, and the port {port.guid} is no member of it"
    if host.name in resolved.hosts:
        taken = (
            f"named {' or '.join(resolved.partition.ports)}" if resolved.partition.ports else "that is in use for RDMA"
        )
        fix = f"match a port {taken} in rdma_ipoib, or add this port to that partition"
    else:
        fix = "add the host or this GUID to that partition, or remove the address"
    return Finding("ipoib-not-member", port.name, seen, "a member's port", fix)
