"""What rdma_roce and rdma_roce_qos mean for the probe."""

import ipaddress

from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import network_of
from ...core.cluster import Host
from ..roce.api import Rail, rails_of

# The kernel leaves this much of an interface's MTU for RoCE's headers.
_HEADERS = 96
_ROCE_MTUS = (256, 512, 1024, 2048, 4096)


def rail_of(host: Host, port_name: str) -> Rail | None:
    """The entry of rdma_roce that the probe uses. Of several on one port, that is the first."""
    return next((rail for rail in rails_of(host) if rail.port == port_name), None)


def probed_network(host: Host, port: Port) -> str | None:
    """The IP network in which the port must work, if the inventory names one."""
    rail = None if port.is_infiniband else rail_of(host, port.name)
    own = str(ipaddress.ip_interface(rail.addresses[0]).network) if rail else None
    return network_of(port, host.settings.port_requests) or own


def stated_mtu(host: Host, port_name: str) -> int | None:
    """The RoCE MTU that follows from the inventory's MTU of the interface."""
    rail = rail_of(host, port_name)
    if rail is None or rail.mtu is None:
        return None
    return max((mtu for mtu in _ROCE_MTUS if mtu + _HEADERS <= rail.mtu), default=None)
