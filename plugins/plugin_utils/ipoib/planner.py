"""Plans the IPoIB stage."""

from collections.abc import Iterator

from ...module_utils.finding import Finding, Refusal
from ...module_utils.ipoib import troubles
from ...module_utils.ipoib.compare import Wish, compare
from ...module_utils.ipoib.evidence import Facts
from ...module_utils.ipoib.request import Request, host_part
from ...module_utils.ipoib.resolve import choose_port
from ..fabric.planner import STAGE as MANAGERS_STAGE
from ..fabric.work import MODULE as MANAGERS_MODULE
from ..plan import Plan, Step
from ..rack import Host, Rack
from .networks import Networks
from .variables import IpoibEntry

STAGE = "ipoib"
# Each of these may bring the port or its interface, and the plan is made anew after it.
_EARLIER_STAGES = ("kernel", "drivers", "firmware")


def plan_ipoib(rack: Rack, plan: Plan) -> None:
    hosts = [host for host in rack.working() if host.settings.ipoib or host.survey.ipoib.files]
    if rack.goal != "provision" or not hosts:
        return
    networks, holders = Networks(rack.inventory), dict(_addresses_set_by_others(rack))
    keys_change = networks.stated and _managers_change(rack, plan)
    for host in hosts:
        facts = _with_coming_keys(host, networks) if keys_change else host.survey.ipoib
        try:
            wish = wish_of(host, networks)
            _refuse_held_addresses(host, wish, holders)
            changes = compare(wish, host.survey.ports, facts).describe()
        except Refusal as refusal:
            if refusal.finding.code == "ipoib-missing" and any(plan.has_work(s, host.name) for s in _EARLIER_STAGES):
                addresses = ", ".join(address for entry in host.settings.ipoib for address in entry.address)
                plan.note(host.name, f"configure IPoIB with {addresses}, once the port has its interface")
            else:
                plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step("ipoib", _options(host, wish), changes))


def _managers_change(rack: Rack, plan: Plan) -> bool:
    results = (result for host in rack.working() for result in host.results_of(MANAGERS_MODULE))
    return MANAGERS_STAGE in plan.steps or any(result.changed for result in results)


def _with_coming_keys(host: Host, networks: Networks) -> Facts:
    """A parent follows the first key of its port, and members are not surveyed again when the managers change that."""
    links = [
        link if link.parent else link._replace(pkey=networks.first_on(host.name, [link.guid or ""]).partition.pkey)
        for link in host.survey.ipoib.links
    ]
    return host.survey.ipoib._replace(links=links)


def wish_of(host: Host, networks: Networks) -> Wish:
    settings = host.settings
    requests = [_request(host, entry, networks) for entry in settings.ipoib]
    return Wish(requests, settings.port_requests, settings.ipoib_manager, settings.ipoib_adopt)


def _request(host: Host, entry: IpoibEntry, networks: Networks) -> Request:
    """With the partition's key and MTU filled in, and pinned to a port that is a member."""
    ports, facts = host.survey.ports, host.survey.ipoib
    roster = networks.roster_of(entry, host.name, [port.guid for port in ports if port.guid])
    request = entry.as_request()._replace(mtu=entry.mtu or networks.largest_mtu(entry, roster))
    if roster is None:
        return request
    if entry.partition is not None:
        request = request._replace(pkey=roster.partition.pkey)
    if roster.membership(host.name):
        return request
    members = [port for port in ports if port.guid in roster.guids]
    # Among all ports first: a match that fits none has a refusal of its own, and otherwise this port is named below.
    port = choose_port(request, ports, host.settings.port_requests, facts)
    try:
        port = choose_port(request, members, host.settings.port_requests, facts)
    except Refusal:
        seen = f"{request.address[0]} is on {roster.partition.name!r}, and the port {port.guid} is no member of it"
        fix = "add the host or this GUID to that partition, or remove the address"
        raise Refusal(Finding("ipoib-not-member", port.name, seen, "a member's port", fix)) from None
    return request._replace(match=request.match._replace(guid=(port.guid or "",)))


def _addresses_set_by_others(rack: Rack) -> Iterator[tuple[str, str]]:
    """What Linkup set itself is left out: that goes when it leaves the inventory, so two hosts can swap addresses.

    A host that has failed is changed no further, and so keeps all of its own."""
    for host in rack.hosts.values():
        facts = host.survey.ipoib
        own = {address for interface in facts.recorded for address in interface.addresses if not host.failed}
        for address in (each for link in facts.links for each in link.addresses or () if each not in own):
            yield host_part(address), host.name


def _refuse_held_addresses(host: Host, wish: Wish, holders: dict[str, str]) -> None:
    for request in wish.requests:
        for ip in map(host_part, request.address):
            if holders.get(ip, host.name) != host.name:
                port = choose_port(request, host.survey.ports, wish.ports, host.survey.ipoib)
                raise Refusal(troubles.duplicate(port.name, f"{ip} is meant for this host, and {holders[ip]} has it"))


def _options(host: Host, wish: Wish) -> dict[str, object]:
    return {
        "interfaces": [{**request._asdict(), "match": request.match.as_option()} for request in wish.requests],
        "ports": host.settings.ports_option,
        "manager": wish.manager,
        "adopt": wish.adopt,
        "timeout": host.settings.ipoib_timeout,
    }
