"""Plans the IPoIB stage."""

from collections.abc import Iterator

from ...module_utils.finding import Refusal
from ...module_utils.ipoib import troubles
from ...module_utils.ipoib.compare import Wish, compare
from ...module_utils.ipoib.request import host_part
from ...module_utils.ipoib.resolve import choose_port
from ..fabric.planner import STAGE as MANAGERS_STAGE
from ..fabric.work import MODULE as MANAGERS_MODULE
from ..plan import Plan, Step
from ..rack import Host, Rack
from .networks import Networks
from .wishes import wish_of, with_coming_keys

STAGE = "ipoib"
# Each of these may bring the port or its interface, and the plan is made anew after it.
_EARLIER_STAGES = ("kernel", "drivers", "firmware")


def plan_ipoib(rack: Rack, plan: Plan) -> None:
    hosts = [host for host in rack.working() if _has_work_to_compare(host)]
    if rack.goal != "provision" or not hosts:
        return
    networks, holders = Networks(rack.inventory), dict(_addresses_set_by_others(rack))
    keys_change = networks.stated and _managers_change(rack, plan)
    for host in hosts:
        facts = with_coming_keys(host, networks) if keys_change else host.survey.ipoib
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


def _has_work_to_compare(host: Host) -> bool:
    return bool(host.settings.ipoib or (host.settings.ipoib_is_set and host.survey.ipoib.files))


def _managers_change(rack: Rack, plan: Plan) -> bool:
    results = (result for host in rack.working() for result in host.results_of(MANAGERS_MODULE))
    return MANAGERS_STAGE in plan.steps or any(result.changed for result in results)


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
