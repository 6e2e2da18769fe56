"""What the inventory asks of one host's RoCE ports. The planner and the rules both ask here."""

from typing import Any, NamedTuple

from ....module_utils.base.finding import Refusal
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import is_excluded, lists_ports
from ....module_utils.network.compare import Work
from ....module_utils.network.facts import NetworkFacts
from ....module_utils.network.interface import ROCE
from ....module_utils.subjects.roce.compare import Desired, compare
from ....module_utils.subjects.roce.facts import ROCE_FACTS, ethernet_ports
from ....module_utils.subjects.roce.guards import preferring_rails
from ....module_utils.subjects.roce.qos import Qos
from ....module_utils.subjects.roce.qos_compare import QosWork, compare_qos
from ....module_utils.subjects.roce.resolve import choose_port
from ...core.cluster import Host
from ...core.reapply import Entry
from .variables import RoceEntry, RoceSettings

# After the virtual functions, and before NCCL's settings.
_ORDER_AT_BOOT = 20


class WantedQos(NamedTuple):
    qos: Qos
    ports: list[Port]
    work: QosWork

    @property
    def port_options(self) -> list[dict[str, Any]]:
        """As in rdma_ports. By PCI address, which only a software device lacks."""
        places = ({"pci": port.pci} if port.pci else {"device": port.device} for port in self.ports)
        return [{"match": {**place, "port": port.port}} for place, port in zip(places, self.ports, strict=True)]

    @property
    def entry(self) -> Entry:
        """What the host applies again at each boot."""
        options = {"qos": self.qos.as_option(), "ports": self.port_options}
        return Entry(ROCE, _ORDER_AT_BOOT, sorted({port.pci for port in self.ports if port.pci}), options)


def network_of(host: Host) -> NetworkFacts:
    return ROCE_FACTS.of(host.survey).network


def desired_of(host: Host) -> Desired:
    settings = RoceSettings.of(host.settings)
    requests = [entry.as_request() for entry in settings.roce]
    return Desired(requests, settings.port_requests, settings.roce_manager, settings.roce_adopt)


def address_work(host: Host) -> Work | None:
    """None if the inventory leaves the addresses alone. Raises Refusal."""
    settings, facts = RoceSettings.of(host.settings), network_of(host)
    if settings.roce or (settings.roce_is_set and facts.files):
        return compare(desired_of(host), host.survey.ports, facts)
    return None


def entries_with_ports(host: Host) -> list[tuple[RoceEntry, Port]]:
    """Empty if any entry has no port."""
    settings, ports, facts = RoceSettings.of(host.settings), host.survey.ports, network_of(host)
    try:
        return [(each, choose_port(each.as_request(), ports, settings.port_requests, facts)) for each in settings.roce]
    except Refusal:
        return []


def wanted_qos(host: Host) -> WantedQos | None:
    """None if the inventory states none, or if its ports are not known."""
    qos, facts = RoceSettings.of(host.settings).wanted_qos, ROCE_FACTS.of(host.survey).qos
    ports = _qos_ports(host) if qos and facts.asked else []
    return WantedQos(qos, ports, compare_qos(qos, ports, facts)) if qos and ports else None


def _qos_ports(host: Host) -> list[Port]:
    """The rails of rdma_roce, and the Ethernet ports that rdma_ports lists.

    If neither lists any, all that must work. One with the default route counts only if there is no other.
    """
    requests, facts = host.settings.port_requests, network_of(host)
    has_rails, rails = bool(RoceSettings.of(host.settings).roce), [port for _, port in entries_with_ports(host)]
    if has_rails and not rails:
        return []
    wanted = ethernet_ports([each.port for each in host.wanted_ports])
    if not lists_ports(requests):
        wanted = [] if has_rails else preferring_rails(wanted, facts)
    return [port for port in host.survey.ports if port in (*rails, *wanted) and not is_excluded(port, requests)]
