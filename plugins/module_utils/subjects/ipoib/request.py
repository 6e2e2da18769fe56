"""What the user asks of one interface, from `rdma_ipoib` or the module's `interfaces` option."""

import re
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import InvalidValue
from ...devices.port_options import parse_keys, parse_match
from ...devices.selection import Match
from ...network.addresses import SMALLEST_IPV6_MTU, parse_address
from ...network.interface import CONNECTED, DATAGRAM, HEADER_BYTES, LARGEST_MTU, host_part
from ..opensm.api import parse_pkey

SMALLEST_MTU = 72

_MODES = {"datagram": DATAGRAM, "ud": DATAGRAM, "connected": CONNECTED, "cm": CONNECTED}


class Request(NamedTuple):
    """`pkey` is without its membership bit; None asks for the port's own interface, whichever key that has."""

    address: Sequence[str]
    pkey: Optional[int] = None
    match: Match = Match()
    mtu: Optional[int] = None
    mode: str = DATAGRAM


def parse_mode(value: object) -> str:
    mode = _MODES.get(str(value).strip().lower())
    if mode is None:
        raise InvalidValue(f"{value!r} is not an IPoIB mode; write datagram or connected")
    return mode


def parse_mtu(value: object) -> int:
    text, largest = str(value).strip(), LARGEST_MTU[CONNECTED]
    if not re.fullmatch("[0-9]{1,5}", text) or not SMALLEST_MTU <= int(text) <= largest:
        raise InvalidValue(f"{value!r} is not an MTU; write it in bytes, from {SMALLEST_MTU} to {largest}")
    return int(text)


def checked(request: Request) -> Request:
    """Refuses values that are valid alone but do not fit together."""
    if not request.address:
        raise InvalidValue('address is missing; write one as "10.10.0.5/16"')
    if request.mtu is None:
        return request
    if request.mode == DATAGRAM and request.mtu in (2048, 4096):
        fits = request.mtu - HEADER_BYTES
        raise InvalidValue(f"mtu {request.mtu} leaves no room for the IPoIB header; write {fits}")
    if request.mtu > LARGEST_MTU[request.mode]:
        raise InvalidValue(f"mtu {request.mtu} needs mode: connected; datagram mode ends at {LARGEST_MTU[DATAGRAM]}")
    if request.mtu < SMALLEST_IPV6_MTU and any(":" in address for address in request.address):
        raise InvalidValue(f"mtu {request.mtu} is too small for IPv6; write at least {SMALLEST_IPV6_MTU}")
    return request


def parse_interfaces(entries: Sequence[object]) -> List[Request]:
    parsers: Dict[str, Callable[[object], Any]] = {
        "address": lambda value: list(map(parse_address, value if isinstance(value, list) else [value])),
        "pkey": parse_pkey,
        "match": parse_match,
        "mtu": parse_mtu,
        "mode": parse_mode,
    }
    requests, used = [], set()
    for position, entry in enumerate(entries):
        try:
            request = checked(Request(**{"address": [], **parse_keys(entry, parsers)}))
            for ip in map(host_part, request.address):
                if ip in used:
                    raise InvalidValue(f"{ip} is given twice; keep one")
                used.add(ip)
        except InvalidValue as error:
            raise InvalidValue(f"interfaces[{position}]: {error}") from None
        requests.append(request)
    return requests
