"""Says which of a host's ports the user means, from `rdma_ports` or a module's `ports` option."""

from typing import Any, Collection, Dict, List, NamedTuple, Optional, Sequence, Tuple

from . import kinds
from .ports import Port

UNUSED = "unused"


class Match(NamedTuple):
    """A port must have one of the values of each key. `name` is the one that rdma_ports gives it."""

    pci: Tuple[str, ...] = ()
    psid: Tuple[str, ...] = ()
    guid: Tuple[str, ...] = ()
    model: Tuple[str, ...] = ()
    device: Tuple[str, ...] = ()
    port: Tuple[int, ...] = ()
    name: Tuple[str, ...] = ()

    def __str__(self) -> str:
        keys = (f"{key} {' or '.join(map(str, values))}" for key, values in self.as_option().items())
        return ", ".join(keys) or "any port"

    def as_option(self) -> Dict[str, List[Any]]:
        return {key: list(values) for key, values in self._asdict().items() if values}


class VfOptions(NamedTuple):
    """All that an entry of rdma_ports says of its virtual functions, but their number."""

    partition: Optional[str] = None
    link: str = "follow"
    bind: bool = True
    salt: str = ""


class PortRequest(NamedTuple):
    """An entry of rdma_ports. `exactly` is its count."""

    match: Match = Match()
    mode: Optional[str] = None
    min_rate: Optional[float] = None
    name: Optional[str] = None
    exactly: Optional[int] = None
    state: Optional[str] = None
    rdma: bool = True
    network: Optional[str] = None
    vfs: Optional[int] = None
    vf_options: VfOptions = VfOptions()
    gpu: Optional[bool] = None

    @property
    def wants_rdma(self) -> bool:
        return self.rdma and self.state != UNUSED


class WantedPort(NamedTuple):
    port: Port
    mode: Optional[str] = None
    min_rate: Optional[float] = None


class Shortfall(NamedTuple):
    """A match that should fit `exactly` so many ports, or else at least one, and that fits those `found`."""

    match: Match
    exactly: Optional[int]
    found: List[Port]

    def __str__(self) -> str:
        how_many = "a port" if not self.exactly else "1 port" if self.exactly == 1 else f"{self.exactly} ports"
        return f"{how_many} with {self.match}" if any(self.match) else how_many


def matches(match: Match, port: Port, name: Optional[str] = None) -> bool:
    """Whether the match asks for this port to carry RDMA. `name` is the port's in rdma_ports; `matching` looks it up.

    A bonded device answers for each of its members.
    """
    is_specific = names_outright(match) or match.name or (port.kind == kinds.MANAGEMENT and (match.model or match.psid))
    if port.kind != kinds.DATA and not is_specific:
        return False
    return any(fits(match, each, name) for each in (port, *map(port.as_member, port.members or ())))


def names_outright(match: Match) -> bool:
    return bool(match.pci or match.guid or match.device)


def fits(match: Match, port: Port, name: Optional[str] = None) -> bool:
    """Whatever kind of port it is."""
    own = ((match.psid, port.psid), (match.model, port.model), (match.device, port.device), (match.guid, port.guid))
    if any(values and value not in values for values, value in (*own, (match.name, name))):
        return False
    on_function = not match.pci or port.pci in match.pci
    if not match.port:
        return on_function
    # Port 2 of a dual-port mlx5 card is also port 1 of its second function: either way of naming it will do.
    if (match.device or match.pci) and on_function and port.port in match.port:
        return True
    return (on_function or port.card in match.pci) and port.connector in match.port


def requests_for(port: Port, requests: Sequence[PortRequest]) -> List[PortRequest]:
    """The requests that match the port, in their order. One may match by a name that an earlier one gave."""
    found, name = [], None
    for request in requests:
        if _applies(request, port, name):
            found.append(request)
            name = request.name or name
    return found


def _applies(request: PortRequest, port: Port, name: Optional[str]) -> bool:
    """Any port can be excluded. One without RoCE can still be set to InfiniBand, and a mode is set by connector."""
    if request.vfs is not None and (port.virtual or port.kind == kinds.OWN_VF):
        # They have the model and the PSID of their card.
        return False
    sets_infiniband = request.mode == "ib" and port.kind in (kinds.DATA, *kinds.WITHOUT_RDMA)
    return (fits if sets_infiniband or not request.wants_rdma else matches)(request.match, port, name)


def request_for(port: Port, requests: Sequence[PortRequest]) -> Optional[PortRequest]:
    """All that the requests say of the port. The last one decides whether it is used, and its values win."""
    latest_first = requests_for(port, requests)[::-1]
    if not latest_first:
        return None
    return latest_first[0]._replace(
        mode=next((request.mode for request in latest_first if request.mode), None),
        min_rate=next((request.min_rate for request in latest_first if request.min_rate), None),
        name=next((request.name for request in latest_first if request.name), None),
        network=next((request.network for request in latest_first if request.network), None),
        gpu=next((request.gpu for request in latest_first if request.gpu is not None), None),
    )


def vf_request_for(port: Port, requests: Sequence[PortRequest]) -> Optional[PortRequest]:
    """The last request that says how many virtual functions the port has. An unused port is left alone."""
    latest_first = requests_for(port, requests)[::-1]
    if not latest_first or latest_first[0].state == UNUSED:
        return None
    return next((request for request in latest_first if request.vfs is not None), None)


def vfs_of(port: Port, requests: Sequence[PortRequest]) -> Optional[int]:
    request = vf_request_for(port, requests)
    return request.vfs if request else None


def is_excluded(port: Port, requests: Sequence[PortRequest]) -> bool:
    """Whether the port has state: unused or rdma: false."""
    request = request_for(port, requests)
    return request is not None and not request.wants_rdma


def is_rail(port: Port, requests: Sequence[PortRequest]) -> bool:
    """Whether the port has gpu: true, and so carries the traffic of GPUs."""
    request = request_for(port, requests)
    return bool(request and request.gpu and request.wants_rdma)


def name_of(port: Port, requests: Sequence[PortRequest]) -> Optional[str]:
    """An unused port has no name, so that nothing which refers to the name takes it."""
    request = request_for(port, requests)
    return request.name if request and request.state != UNUSED else None


def network_of(port: Port, requests: Sequence[PortRequest]) -> Optional[str]:
    request = request_for(port, requests)
    return request.network if request else None


def matching(match: Match, ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[Port]:
    return [port for port in ports if matches(match, port, name_of(port, requests) if match.name else None)]


def lists_ports(requests: Sequence[PortRequest]) -> bool:
    """Requests that only exclude ports leave the others as if there were no requests."""
    return any(request.wants_rdma for request in requests)


def wanted_ports(
    ports: Sequence[Port], requests: Sequence[PortRequest], recorded: Collection[str] = ()
) -> List[WantedPort]:
    """The ports that must work: those that the requests list, and those that are `recorded`, as device/number.

    Where no request lists any, so must the data ports with a link. So must Linkup's virtual functions that can.
    """
    asked = {port.name: request_for(port, requests) for port in ports}
    allowed = [port for port in ports if (asked[port.name] or PortRequest()).wants_rdma]
    if lists_ports(requests):
        chosen = [port for port in allowed if asked[port.name] or port.name in recorded]
    else:
        chosen = [port for port in allowed if (port.kind == kinds.DATA and port.has_link) or port.name in recorded]
        if not (chosen or recorded):
            chosen = _last_resort(ports, allowed)
    if not lists_ports(requests) or any(request.vfs for request in requests):
        names = {port.name for port in chosen}
        chosen += [port for port in allowed if port.kind == kinds.OWN_VF and port.name not in names and _can_work(port)]
    return [_wanted(port, asked[port.name] or PortRequest()) for port in chosen]


def _can_work(vf: Port) -> bool:
    """On Ethernet, a virtual function carries RDMA only once its user has given it an IP address."""
    return vf.has_link and (vf.is_infiniband or vf.has_roce_address)


def _last_resort(ports: Sequence[Port], allowed: Sequence[Port]) -> List[Port]:
    """With no link on any data port, each must say why. With no such port, the host must not pass unproven."""
    data = [port for port in allowed if port.kind == kinds.DATA]
    management = [port for port in allowed if port.kind == kinds.MANAGEMENT and port.has_link]
    if any(port.kind == kinds.DATA for port in ports):
        return data or management
    return [port for port in allowed if port.kind in kinds.WITHOUT_RDMA]


def ports_with_modes(ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[WantedPort]:
    """The ports whose mode is to be set. Those with rdma: false are among them."""
    asked = ((port, request_for(port, requests)) for port in ports)
    return [_wanted(port, request) for port, request in asked if request and request.mode and request.state != UNUSED]


def shortfalls(ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[Shortfall]:
    """The requests that the ports do not meet. The card of an unused port may be gone."""
    unmet = []
    for position, request in enumerate(requests):
        if request.state == UNUSED:
            continue
        # With a count, a list holds alternatives, as for hosts that have their cards in different slots.
        for match in [request.match] if request.exactly else _each_named_port(request.match):
            single, earlier = request._replace(match=match), requests[:position]
            found = [port for port in ports if _applies(single, port, name_of(port, earlier) if match.name else None)]
            if not found or request.exactly not in (None, len(found)):
                unmet.append(Shortfall(match, request.exactly, found))
    return unmet


def _each_named_port(match: Match) -> List[Match]:
    """Each address, GUID or device in a list must be there. Models and PSIDs in a list are alternatives."""
    singles = [
        *(match._replace(pci=(pci,)) for pci in match.pci),
        *(match._replace(guid=(guid,)) for guid in match.guid),
        *(match._replace(device=(device,)) for device in match.device),
    ]
    return list(dict.fromkeys(singles)) or [match]


def _wanted(port: Port, request: PortRequest) -> WantedPort:
    return WantedPort(port, request.mode, request.min_rate)
