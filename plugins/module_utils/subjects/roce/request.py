"""What the user asks of one rail, from `rdma_roce` or the module's `interfaces` option."""

import ipaddress
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import InvalidValue
from ...base.identifiers import quoted_text
from ...devices.port_options import parse_keys, parse_match
from ...devices.selection import Match
from ...network.addresses import check_addresses, one_or_many, parse_address, parse_entries, parse_number
from ...network.routing import DEFAULT_ROUTES, version_of

SMALLEST_MTU = 576
LARGEST_MTU = 16000


class Request(NamedTuple):
    address: Sequence[str] = ()
    match: Match = Match()
    mtu: Optional[int] = None
    vlan: Optional[int] = None
    gateway: Sequence[str] = ()
    routes: Sequence[str] = ()

    def as_option(self) -> Dict[str, Any]:
        return {**self._asdict(), "match": self.match.as_option()}


def parse_mtu(value: object) -> int:
    return parse_number(value, "an MTU", SMALLEST_MTU, LARGEST_MTU)


def parse_vlan(value: object) -> int:
    return parse_number(value, "a VLAN ID", 1, 4094)


def parse_gateway(value: object) -> str:
    text = quoted_text(value, "a gateway", "10.1.0.1")
    try:
        if "%" not in text:
            return str(ipaddress.ip_address(text))
    except ValueError:
        pass
    raise InvalidValue(f'{text!r:.80} is not a gateway; write an IP address with no prefix length, as in "10.1.0.1"')


def parse_route(value: object) -> str:
    text = quoted_text(value, "a network", "10.0.0.0/12")
    if text.lower() == "default":
        return DEFAULT_ROUTES[4]
    try:
        if "/" in text and "%" not in text:
            return str(ipaddress.ip_network(text))
    except ValueError:
        pass
    raise InvalidValue(f'{text!r:.80} is not a network; write its first address and prefix length, as in "10.0.0.0/12"')


def checked(request: Request) -> Request:
    """Refuses values that are valid alone but do not fit together."""
    check_addresses(request.address, request.mtu)
    for gateway in request.gateway:
        _check_gateway(gateway, request.address)
    versions = list(map(version_of, request.gateway))
    if len(set(versions)) < len(versions):
        raise InvalidValue("there are two gateways for one IP version; keep one")
    for network in request.routes:
        if version_of(network) not in versions:
            raise InvalidValue(f"the route to {network} needs an IPv{version_of(network)} gateway; add one")
    return request


def _check_gateway(gateway: str, addresses: Sequence[str]) -> None:
    ip, own = ipaddress.ip_address(gateway), [ipaddress.ip_interface(address) for address in addresses]
    if ip.version == 6 and ip.is_link_local and any(each.version == 6 for each in own):
        return
    subnet = next((each.network for each in own if each.version == ip.version and ip in each.network), None)
    if subnet is None:
        subnets = ", ".join(str(each.network) for each in own)
        raise InvalidValue(f"the gateway {gateway} is outside {subnets}; correct it, or the address's prefix length")
    if any(each.ip == ip for each in own):
        raise InvalidValue(f"the gateway {gateway} is this rail's own address; write that of the switch")
    if ip.version == 4 and subnet.prefixlen < 31 and ip in (subnet.network_address, subnet.broadcast_address):
        raise InvalidValue(f"the gateway {gateway} is the first or last address of {subnet}; write that of the switch")


def parse_interfaces(entries: Sequence[object]) -> List[Request]:
    parsers = {
        "address": one_or_many(parse_address),
        "match": parse_match,
        "mtu": parse_mtu,
        "vlan": parse_vlan,
        "gateway": one_or_many(parse_gateway),
        "routes": one_or_many(parse_route),
    }
    return parse_entries(
        entries, lambda entry: checked(Request(**parse_keys(entry, parsers))), lambda each: each.address
    )
