"""What later subjects may use of RoCE."""

from typing import NamedTuple

from ....module_utils.subjects.roce.qos import Qos
from ...core.cluster import Host
from ...core.settings import Settings
from .desired import entries_with_ports, network_of
from .qos_rules import qos_summaries
from .running import running_variables
from .variables import RoceSettings

__all__ = ["Qos", "Rail", "addresses_of", "qos_of", "qos_summaries", "rails_of", "running_variables", "traffic_class"]


class Rail(NamedTuple):
    """An entry of rdma_roce on its port. `netdev` is the VLAN's interface if it has one, and None until that exists."""

    port: str
    netdev: str | None
    addresses: list[str]
    gateways: list[str]
    vlan: int | None
    mtu: int | None


def rails_of(host: Host) -> list[Rail]:
    """Empty if rdma_roce is unset, or if any of its entries has no port."""
    names = {(link.guid, link.vlan): link.name for link in network_of(host).links}
    return [
        Rail(port.name, names.get((port.guid, entry.vlan)), entry.address, entry.gateway, entry.vlan, entry.mtu)
        for entry, port in entries_with_ports(host)
    ]


def qos_of(host: Host) -> Qos | None:
    return RoceSettings.of(host.settings).wanted_qos


def addresses_of(settings: Settings) -> list[str]:
    """All of rdma_roce, in its order, with their prefix lengths."""
    return [address for entry in RoceSettings.of(settings).roce for address in entry.address]


def traffic_class(settings: Settings) -> int | None:
    """The ToS that rdma_roce_qos asks for."""
    qos = RoceSettings.of(settings).wanted_qos
    return qos.tos if qos else None
