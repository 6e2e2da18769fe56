"""Works out what the inventory wants of each GPU host."""

from collections.abc import Sequence
from typing import Any

from ....module_utils.base.finding import InvalidValue
from ....module_utils.devices.port_options import parse_requests
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import is_rail, request_for
from ....module_utils.devices.vfs import wanted_vfs
from ....module_utils.subjects.gpu.api import REPORT, GpuArgs
from ....module_utils.subjects.gpu.compare import Difference, compare, parse_args
from ....module_utils.subjects.gpu.facts import GPU_FACTS
from ...core.cluster import Host
from ...core.reapply import REAPPLY_FACTS, Entry
from ..roce.api import traffic_class
from .partitions import Partitions
from .variables import GpuSettings

SUBJECT = "gpu"
# After virtual functions, which decide whether ACS may be cleared.
_ORDER = 30


def desired_of(host: Host, partitions: Partitions) -> GpuArgs | None:
    """None for a host without rails, and no ports for one that is to lose them.

    Where rdma_ports does not say, as without an inventory, the host keeps the rails that it has stored.
    """
    requests, stored = host.settings.port_requests, _stored(host)
    acs = GpuSettings.of(host.settings).gpu_acs or (stored.acs if stored else REPORT)
    # A rail whose card is gone keeps its place, so that it is used again when the card is back.
    ports = [*host.survey.ports, *(port.as_port() for port in host.recorded.missing)] if _mentions_gpu(host) else []
    if rails := [port for port in ports if is_rail(port, requests)]:
        pkey = partitions.pkey_for(host, rails, stored and stored.pkey)
        return GpuArgs(_by_address(rails), pkey, _traffic_class(host, stored), acs)
    stated = [request.gpu for port in ports if (request := request_for(port, requests))]
    if any(gpu is not None for gpu in stated):
        return GpuArgs([])
    return stored and stored._replace(acs=acs)


def difference_on(host: Host, args: GpuArgs) -> Difference:
    """Virtual functions that the inventory asks for need ACS as much as those that exist."""
    facts, ports = GPU_FACTS.of(host.survey), host.survey.ports
    coming = [each.pci for each in wanted_vfs(host.name, ports, host.settings.port_requests) if each.number]
    return compare(facts._replace(with_vfs=[*facts.with_vfs, *coming]), ports, args)


def _mentions_gpu(host: Host) -> bool:
    return any(entry.gpu is not None for entry in host.settings.ports)


def entry_for(args: GpuArgs) -> Entry | None:
    cards = [pci for request in parse_requests(args.ports) for pci in request.match.pci]
    return Entry(SUBJECT, _ORDER, sorted(set(cards)), args._asdict()) if args.ports else None


def _stored(host: Host) -> GpuArgs | None:
    entry = REAPPLY_FACTS.of(host.survey).entry(SUBJECT)
    try:
        return parse_args(entry.options) if entry else None
    except InvalidValue:
        return None


def _traffic_class(host: Host, stored: GpuArgs | None) -> int | None:
    """Without rdma_roce_qos the host keeps its traffic class, and so must its jobs."""
    is_set = "roce_qos" in host.settings.model_fields_set
    return traffic_class(host.settings) if is_set or not stored else stored.traffic_class


def _by_address(rails: Sequence[Port]) -> list[dict[str, Any]]:
    """Names can change at the next boot. Only a software device has no address."""
    places = sorted({("pci" if port.pci else "device", port.pci or port.device, port.port) for port in rails})
    return [{"match": {key: value, "port": number}, "gpu": True} for key, value, number in places]
