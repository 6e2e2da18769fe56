"""What the inventory says of each port of a member, whether the port was surveyed, remembered or declared."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import Match, PortRequest, is_excluded, name_of
from ...core.settings import Settings
from .variables import OpensmSettings


class MemberPort(NamedTuple):
    """`name` is from rdma_ports. `label` is device/number, or else the GUID."""

    guid: str
    label: str
    name: str | None = None
    excluded: bool = False
    name_is_known: bool = True


def member_ports(settings: Settings, ports: Iterable[Port]) -> list[MemberPort]:
    """A port with no `device` is known only by its GUID, and may have its name from rdma_port_guids."""
    requests, declared = settings.port_requests, OpensmSettings.of(settings).port_guids
    guid_suffices = any(declared.values()) or _match_only_by_guid(requests)
    return [
        MemberPort(
            port.guid,
            port.name if port.device else port.guid,
            name_of(port, requests) if port.device else declared.get(port.guid) or _name_by_guid(port, requests),
            is_excluded(port, requests if port.device else list(map(_if_it_may_match, requests))),
            bool(port.device) or guid_suffices,
        )
        for port in ports
        if port.guid
    ]


def _if_it_may_match(request: PortRequest) -> PortRequest:
    """An entry that wants a port may mean the one of which only the GUID is known, and overrule an earlier entry."""
    return request._replace(match=Match(guid=request.match.guid)) if request.wants_rdma else request


def _match_only_by_guid(requests: Sequence[PortRequest]) -> bool:
    return not any(any(request.match._replace(guid=(), name=())) for request in requests)


def _name_by_guid(port: Port, requests: Sequence[PortRequest]) -> str | None:
    """An entry that matches by anything else might have renamed the port, or left it unused."""
    return name_of(port, requests) if _match_only_by_guid(requests) else None
