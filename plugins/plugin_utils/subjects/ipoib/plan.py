"""Plans the IPoIB stage."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ....module_utils.subjects.ipoib import troubles
from ....module_utils.subjects.ipoib.compare import Wish, Work, compare
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.ipoib.guards import lacks_key, stranded_address
from ....module_utils.subjects.ipoib.request import host_part
from ....module_utils.subjects.ipoib.resolve import choose_port
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.text import name_some
from ..opensm.deployment import Deployment
from ..opensm.plan import STAGE as MANAGERS_STAGE
from ..opensm.plan import refusing_managers
from ..opensm.work import MODULE as MANAGERS_MODULE
from .networks import Networks
from .subnets import cuts_by_this_run
from .wishes import wish_of, with_coming_keys

STAGE = "ipoib"
# Each of these may bring the port or its interface, and the plan is made anew after it.
_EARLIER_STAGES = ("kernel", "drivers", "firmware")


def plan_ipoib(cluster: Cluster, plan: Plan) -> None:
    hosts = [host for host in cluster.working() if _has_work_to_compare(host)]
    if cluster.goal != "provision" or not hosts:
        return
    networks = Networks(cluster.inventory)
    keys_change = networks.stated and _managers_change(cluster, plan)
    changing = []
    for host in hosts:
        facts = with_coming_keys(host, networks) if keys_change else IPOIB_FACTS.of(host.survey)
        try:
            wish = wish_of(host, networks)
            work = compare(wish, host.survey.ports, facts)
        except Refusal as refusal:
            if refusal.finding.code == "ipoib-missing" and any(plan.has_work(s, host.name) for s in _EARLIER_STAGES):
                addresses = ", ".join(address for entry in host.settings.ipoib for address in entry.address)
                plan.note(host.name, f"configure IPoIB with {addresses}, once the port has its interface")
            else:
                plan.refuse(host.name, refusal.finding)
            continue
        if work.describe():
            changing.append((host, wish, work))
    if not changing:
        return
    cut = {name: each.finding for each in cuts_by_this_run(Deployment(cluster)) for name in each.hosts}
    refusing = refusing_managers(cluster, plan)
    ready = {}
    for host, wish, work in changing:
        obstacle = cut.get(host.name) or _held_by_managers(host, work, refusing)
        if obstacle := obstacle or (None if keys_change else stranded_address(work, host.survey.ports)):
            plan.refuse(host.name, obstacle)
        else:
            ready[host.name] = wish, work
    _add_steps(cluster, plan, ready)


def _add_steps(cluster: Cluster, plan: Plan, ready: dict[str, tuple[Wish, Work]]) -> None:
    """An address is free only if the host that has it is changed too, and one refusal can so lead to the next."""
    holders = {ip: name for name, host in cluster.hosts.items() for ip in _addresses_that_stay(host, name in ready)}
    takers = {
        host_part(address): name
        for name, (wish, _) in ready.items()
        for each in wish.requests
        for address in each.address
    }
    unchecked = list(ready)
    while unchecked:
        name = unchecked.pop()
        if name in ready and (clash := _taken_address(cluster.hosts[name], ready[name][0], holders)):
            plan.refuse(name, clash)
            del ready[name]
            kept = list(_addresses_that_stay(cluster.hosts[name], is_changed=False))
            holders.update(dict.fromkeys(kept, name))
            unchecked.extend(takers[ip] for ip in kept if ip in takers)
    for name, (wish, work) in ready.items():
        plan.add(STAGE, name, Step("ipoib", _options(cluster.hosts[name], wish), work.describe()))


def _held_by_managers(host: Host, work: Work, refusing: list[str]) -> Finding | None:
    """An interface that is only added, on a key that the port already has, does not depend on the managers."""
    if refusing and (work.retired or work.adopted or any(lacks_key(new, host.survey.ports) for new in work.started)):
        seen = f"the interfaces stay as they are, since an error on {name_some(refusing)} holds the partitions back"
        fix = f"fix the error on {name_some(refusing)}, and run again"
        return Finding("ipoib-held", WHOLE_HOST, seen, "the partitions first", fix)
    return None


def _has_work_to_compare(host: Host) -> bool:
    return bool(host.settings.ipoib or (host.settings.ipoib_is_set and IPOIB_FACTS.of(host.survey).files))


def _managers_change(cluster: Cluster, plan: Plan) -> bool:
    results = (result for host in cluster.working() for result in host.results_of(MANAGERS_MODULE))
    return MANAGERS_STAGE in plan.steps or any(result.changed for result in results)


def _addresses_that_stay(host: Host, is_changed: bool) -> Iterator[str]:
    """A host that is changed gives up what Linkup set and the inventory no longer lists, so two can swap addresses."""
    facts = IPOIB_FACTS.of(host.survey)
    own = {address for interface in facts.recorded for address in interface.addresses if is_changed}
    return (host_part(each) for link in facts.links for each in link.addresses or () if each not in own)


def _taken_address(host: Host, wish: Wish, holders: dict[str, str]) -> Finding | None:
    for request in wish.requests:
        for ip in map(host_part, request.address):
            if holders.get(ip, host.name) != host.name:
                port = choose_port(request, host.survey.ports, wish.ports, IPOIB_FACTS.of(host.survey))
                return troubles.duplicate(port.name, f"{ip} is meant for this host, and {holders[ip]} has it")
    return None


def _options(host: Host, wish: Wish) -> dict[str, object]:
    return {
        "interfaces": [{**request._asdict(), "match": request.match.as_option()} for request in wish.requests],
        "ports": host.settings.ports_option,
        "manager": wish.manager,
        "adopt": wish.adopt,
        "timeout": host.settings.ipoib_timeout,
    }
