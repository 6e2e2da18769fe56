"""Plans the IPoIB stage."""

from ....module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ....module_utils.network.compare import Work
from ....module_utils.subjects.ipoib.api import IPOIB, IpoibArgs
from ....module_utils.subjects.ipoib.compare import Desired, compare
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.ipoib.guards import lacks_key, stranded_address
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.text import name_some
from ..opensm.api import Deployment, changes_sms, hosts_blocking_partitions
from .addresses import taken_addresses
from .networks import Networks
from .requests import desired_of, network_of, with_coming_keys
from .subnets import cuts_by_this_run
from .variables import IpoibSettings

STAGE = "ipoib"
# Each of these may bring the port or its interface, and the plan is made anew after it.
_EARLIER_STAGES = ("kernel", "drivers", "firmware")


def plan_ipoib(cluster: Cluster, plan: Plan) -> None:
    hosts = [host for host in cluster.working() if _has_work_to_compare(host)]
    if cluster.goal != "provision" or not hosts:
        return
    networks = Networks(cluster.inventory)
    keys_change = networks.stated and changes_sms(cluster, plan)
    changing = []
    for host in hosts:
        facts = with_coming_keys(host, networks) if keys_change else IPOIB_FACTS.of(host.survey)
        try:
            desired = desired_of(host, networks)
            work = compare(desired, host.survey.ports, facts)
        except Refusal as refusal:
            if refusal.finding.code == "ipoib-missing" and any(plan.has_work(s, host.name) for s in _EARLIER_STAGES):
                addresses = ", ".join(
                    address for entry in IpoibSettings.of(host.settings).ipoib for address in entry.address
                )
                plan.note(host.name, f"configure IPoIB with {addresses}, once the port has its interface")
            else:
                plan.refuse(host.name, refusal.finding)
            continue
        if work.changes():
            changing.append((host, desired, work))
    if not changing:
        return
    cut = {name: each.finding for each in cuts_by_this_run(Deployment.of(cluster)) for name in each.hosts}
    refusing = hosts_blocking_partitions(cluster, plan)
    ready = {}
    for host, desired, work in changing:
        obstacle = cut.get(host.name) or _waits_for_partitions(host, work, refusing)
        if obstacle := obstacle or (None if keys_change else stranded_address(work, host.survey.ports)):
            plan.refuse(host.name, obstacle)
        else:
            ready[host.name] = desired, work
    taken = taken_addresses(cluster, network_of, {name: work for name, (_, work) in ready.items()})
    for name, (desired, work) in ready.items():
        if name in taken:
            plan.refuse(name, taken[name])
        else:
            plan.add(STAGE, name, Step(IPOIB, _arguments(cluster.hosts[name], desired), work.changes()))


def _waits_for_partitions(host: Host, work: Work, refusing: list[str]) -> Finding | None:
    """Holds the change while the partitions are blocked, unless it only adds interfaces on P_Keys that the port has."""
    if refusing and (work.retired or work.adopted or any(lacks_key(new, host.survey.ports) for new in work.started)):
        seen = f"the interfaces stay as they are, since an error on {name_some(refusing)} holds the partitions back"
        fix = f"fix the error on {name_some(refusing)}, and run again"
        return Finding("ipoib-held", WHOLE_HOST, seen, "the partitions first", fix)
    return None


def _has_work_to_compare(host: Host) -> bool:
    return bool(
        IpoibSettings.of(host.settings).ipoib
        or (IpoibSettings.of(host.settings).ipoib_is_set and IPOIB_FACTS.of(host.survey).files)
    )


def _arguments(host: Host, desired: Desired) -> IpoibArgs:
    interfaces = [{**request._asdict(), "match": request.match.as_option()} for request in desired.requests]
    timeout = IpoibSettings.of(host.settings).ipoib_timeout
    return IpoibArgs(interfaces, host.settings.ports_option, desired.backend, desired.adopt, timeout)
