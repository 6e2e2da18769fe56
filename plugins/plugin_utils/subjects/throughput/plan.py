"""Plans the fabric test, one round at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils.subjects.probe.api import (
    CLOSE,
    CONNECT,
    OPEN,
    PING,
    PROBE_STREAM,
    READ,
    START,
    StreamArgs,
    StreamOrder,
)
from ...core.cluster import Cluster, Host, StepResult
from ...core.plan import Plan, Step
from ..cabling.api import plan_reading
from ..probe.api import Place, ProbeSettings
from ..roce.api import addresses_of, traffic_class
from .analysis import Analysis
from .history import analyses, groups, place_of, port_at, round_label
from .model import Group
from .rounds import next_round

STAGE = "speed"
# As in roles/stage/tasks/speed_round.yml, which lets the streams run for that long.
DEFAULT_SECONDS, MOST_SECONDS = 2, 300
# A port's latency is its best of two, so that a bad partner does not count against it.
_ROUNDS_WITH_PINGS = 2

Orders = Mapping[str, StreamOrder]


def plan_test(cluster: Cluster, plan: Plan) -> None:
    if cluster.check_mode:
        return
    if so_far := cluster.once(analyses):
        _plan_next_round(cluster, plan, so_far)
        return
    opening: dict[str, dict[str, StreamOrder]] = defaultdict(dict)
    for member in (member for group in cluster.once(groups) for member in group.members):
        opening[member.place.host][member.place.port_name] = StreamOrder()
    for name, orders in opening.items():
        plan.add(STAGE, name, _step(cluster.hosts[name], OPEN, orders))


def _plan_next_round(cluster: Cluster, plan: Plan, so_far: Sequence[Analysis]) -> None:
    with_session = [host for host in cluster.hosts.values() if _has_session(host)]
    open_hosts = [host for host in with_session if not _has_dropped_out(host)]
    ends = {place_of(host, name): end for host in open_hosts for name, end in _ends(host).items()}
    # A port whose process has ended keeps its results, and gets no more partners.
    taking_part = [
        Analysis(Group([member for member in each.group.members if member.place in ends]), each.rounds)
        for each in so_far
    ]
    upcoming = next_round(taking_part)
    if upcoming is None:
        for host in with_session:
            plan.add(f"{STAGE}-{CLOSE}", host.name, _step(host, CLOSE, {}))
        _plan_cable_readings(cluster, plan, so_far)
        return
    kind, pairs = upcoming
    number = len(so_far[0].rounds)
    partner_of = {one: other for pair in pairs for one, other in (pair, pair[::-1])}
    partitions = {member.place: each.group.partition for each in so_far for member in each.group.members}
    label = round_label(number, kind)
    for host in filter(_has_dropped_out, with_session):
        # Or its streams would go on loading their partners.
        plan.add(f"{STAGE}-{CONNECT}", host.name, _step(host, CLOSE, {}))
    for host in open_hosts:
        places = {name: place_of(host, name) for name in _ends(host)}
        partners = {name: partner_of[place] for name, place in places.items() if place in partner_of}
        # Every port gets this order, since it also stops the stream of the round before.
        connecting = dict.fromkeys(places, StreamOrder()) | {
            name: StreamOrder((*other,), ends[other], partitions[other]) for name, other in partners.items()
        }
        plan.add(f"{STAGE}-{CONNECT}", host.name, _step(host, CONNECT, connecting, label))
        orders = {name: StreamOrder((*other,)) for name, other in partners.items()}
        for step in ([PING] * (number < _ROUNDS_WITH_PINGS) + [START, READ]) if orders else ():
            plan.add(f"{STAGE}-{step}", host.name, _step(host, step, orders, label))


def _plan_cable_readings(cluster: Cluster, plan: Plan, so_far: Sequence[Analysis]) -> None:
    slow: dict[str, list[Place]] = defaultdict(list)
    for place in (place for each in so_far for place in each.slow_ports):
        slow[place.host].append(place)
    for name, places in slow.items():
        plan_reading(plan, cluster.hosts[name], [port_at(cluster, place) for place in places])


def is_own(result: StepResult) -> bool:
    return result.stage.partition("-")[0] == STAGE


def _has_dropped_out(host: Host) -> bool:
    return any(result.failed for result in host.results if is_own(result))


def _has_session(host: Host) -> bool:
    """The step that closes it returns none, and so does one that did not find it."""
    results = host.results_of(PROBE_STREAM)
    return bool(results) and all(result.value.session for result in results)


def _ends(host: Host) -> dict[str, dict[str, Any]]:
    latest = {name: port.end for result in host.results_of(PROBE_STREAM) for name, port in result.value.ports.items()}
    return {name: end for name, end in latest.items() if end}


def _step(host: Host, step: str, orders: Orders, label: str | None = None) -> Step:
    settings = ProbeSettings.of(host.settings)
    session = next((result.value.session for result in host.results_of(PROBE_STREAM)), None)
    args = StreamArgs(step, dict(orders), session, label=label, timeout=settings.probe_timeout)
    if step == OPEN:
        args = args._replace(ports=settings.ports_option, user=settings.probe_user)
        args = args._replace(addresses=addresses_of(settings), traffic_class=traffic_class(settings))
    elif step == READ:
        args = args._replace(seconds=min(settings.probe_duration or DEFAULT_SECONDS, MOST_SECONDS))
    return Step(PROBE_STREAM, args, resurvey="never")
