"""Plans the RoCE stage, and gives the rollout the changes that take a link in use down."""

from collections.abc import Iterator

from ....module_utils.base.finding import Finding, Refusal
from ....module_utils.network.compare import Work
from ....module_utils.network.interface import ROCE
from ....module_utils.network.links import Link
from ....module_utils.subjects.roce.api import (
    CONFIGURE_QOS,
    CONFIGURE_RAILS,
    CONFIRM_RAILS,
    ConfirmArgs,
    QosArgs,
    RoceArgs,
)
from ....module_utils.subjects.roce.compare import unconfirmed_change
from ....module_utils.subjects.roce.facts import ROCE_FACTS
from ....module_utils.subjects.roce.guards import planned_risk
from ....module_utils.subjects.roce.resolve import MISSING
from ...core.cluster import Cluster, Host
from ...core.pending import PendingChange
from ...core.plan import Plan, Step
from ...core.reapply import reapply_step
from ...rollout.variables import RolloutSettings
from ..ipoib.api import taken_addresses
from .desired import WantedQos, address_work, desired_of, network_of, wanted_qos
from .variables import UNMANAGED, RoceSettings

STAGE = "roce"
# Each of these may bring the port or change its mode, and the plan is made again after it.
_EARLIER_STAGES = ("kernel", "drivers", "firmware")


def plan_roce(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    works = {}
    for host in cluster.working():
        # QoS comes first: until a new rail has its address, its link can flap outside the rollout.
        _plan_qos(host, plan)
        if work := _changes_to_addresses(host, plan):
            works[host.name] = work
    taken = taken_addresses(cluster, network_of, works) if works else {}
    for name, work in works.items():
        if name in taken:
            plan.refuse(name, taken[name])
        else:
            for step in _address_steps(cluster.hosts[name], work):
                plan.add(STAGE, name, step)


def pending(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    """All of a host's QoS changes together, since data must not move to a priority before its PFC does."""
    for host in cluster.working() if cluster.goal == "provision" else ():
        wanted = wanted_qos(host)
        if wanted and not _qos_refusal(host, wanted):
            steps = _qos_steps(host, wanted)
            for card in dict.fromkeys(
                port.card for port in wanted.work.interrupted(host.survey.cards, network_of(host))
            ):
                yield PendingChange(host.name, card, steps=steps, interrupts=True)


def _plan_qos(host: Host, plan: Plan) -> None:
    settings, wanted = RoceSettings.of(host.settings), wanted_qos(host)
    if wanted is None:
        if settings.roce_qos and settings.roce_qos.mode == UNMANAGED and (step := reapply_step(host, ROCE, None)):
            plan.add(STAGE, host.name, step)
        elif settings.wanted_qos and _ports_may_come(host, plan):
            plan.note(host.name, f"make any new RoCE ports {settings.wanted_qos.mode}")
    elif refusal := _qos_refusal(host, wanted):
        plan.refuse(host.name, refusal)
    elif not wanted.work.interrupted(host.survey.cards, network_of(host)):
        for step in _qos_steps(host, wanted):
            plan.add(STAGE, host.name, step)


def _qos_refusal(host: Host, wanted: WantedQos) -> Finding | None:
    return _risk(host, wanted.work.links(network_of(host)))


def _risk(host: Host, links: list[Link]) -> Finding | None:
    return None if _may_change_management(host) else planned_risk(links, host.survey.ports, network_of(host))


def _qos_steps(host: Host, wanted: WantedQos) -> list[Step]:
    steps = []
    if wanted.work.settings:
        rollout, policy = RolloutSettings.of(host.settings), RoceSettings.of(host.settings).roce_management_link
        args = QosArgs(
            wanted.qos.as_option(),
            wanted.port_options,
            policy,
            rollout.activation_drain,
            rollout.activation_wait,
            rollout.vfs_in_use,
        )
        steps.append(Step(CONFIGURE_QOS, args, wanted.work.changes()))
    # A card that is missing now must still get its settings when it is back.
    if not any(port.link_layer == "Ethernet" for port in host.recorded.missing):
        steps += filter(None, [reapply_step(host, ROCE, wanted.entry)])
    return steps


def _changes_to_addresses(host: Host, plan: Plan) -> Work | None:
    try:
        work = address_work(host)
    except Refusal as refusal:
        if refusal.finding.code == MISSING and _ports_may_come(host, plan):
            addresses = ", ".join(address for each in RoceSettings.of(host.settings).roce for address in each.address)
            plan.note(host.name, f"configure RoCE with {addresses}, once the ports are there")
        else:
            plan.refuse(host.name, refusal.finding)
        return None
    if work is None or not work.changes():
        return None
    if (
        obstacle := unconfirmed_change()
        if ROCE_FACTS.of(host.survey).unconfirmed
        else _risk(host, work.changed_links())
    ):
        plan.refuse(host.name, obstacle)
        return None
    return work


def _address_steps(host: Host, work: Work) -> Iterator[Step]:
    settings, desired = RoceSettings.of(host.settings), desired_of(host)
    args = RoceArgs(
        interfaces=[request.as_option() for request in desired.requests],
        ports=settings.ports_option,
        manager=desired.backend,
        adopt=desired.adopt,
        management_link=settings.roce_management_link,
        timeout=settings.roce_timeout,
    )
    yield Step(CONFIGURE_RAILS, args, work.changes())
    if _may_change_management(host):
        yield Step(CONFIRM_RAILS, ConfirmArgs(), resurvey="always")


def _may_change_management(host: Host) -> bool:
    return RoceSettings.of(host.settings).roce_management_link == "allow"


def _ports_may_come(host: Host, plan: Plan) -> bool:
    return any(plan.has_work(stage, host.name) for stage in _EARLIER_STAGES)
