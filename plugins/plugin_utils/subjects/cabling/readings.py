"""Has mstlink read the cables of the ports with a bad link. A host with good links runs nothing."""

from collections.abc import Iterable

from ....module_utils.devices import links
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.cabling.api import CABLING_FACTS, READ_CABLES, Cable, ReadCablesArgs
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ..links.api import unstable_links

STAGE = "cables"


def cable_of(host: Host, port: Port) -> Cable | None:
    known = dict(CABLING_FACTS.of(host.survey).cables)
    for result in host.results_of(READ_CABLES):
        known |= result.value.cables
    return known.get(port.pci or "")


def unread_cables(cluster: Cluster) -> dict[str, list[Port]]:
    """By host, the ports whose link is down, slow or has errors, and whose cable mstlink could read."""
    unstable = {(name, finding.subject) for name, finding in unstable_links(cluster)}
    found = {}
    for name, host in cluster.hosts.items():
        bad = (
            wanted.port
            for wanted in host.wanted_ports
            if not wanted.port.has_link
            or (name, wanted.port.name) in unstable
            or links.link_slow(wanted, host.recorded.present.get(wanted.port.name))
        )
        if ports := _unread(host, bad):
            found[name] = ports
    return found


def plan_readings(cluster: Cluster, plan: Plan) -> None:
    for name, ports in unread_cables(cluster).items():
        plan_reading(plan, cluster.hosts[name], ports)


def plan_reading(plan: Plan, host: Host, ports: Iterable[Port]) -> None:
    functions = sorted({port.pci for port in _unread(host, ports) if port.pci})
    if functions and not host.results_of(READ_CABLES):
        plan.add(STAGE, host.name, Step(READ_CABLES, ReadCablesArgs(functions), resurvey="never", advisory=True))


def _unread(host: Host, ports: Iterable[Port]) -> list[Port]:
    readable = {card.pci for card in host.survey.cards if card.family == "mlx5"}
    return [port for port in ports if port.card in readable and not port.virtual and not cable_of(host, port)]
