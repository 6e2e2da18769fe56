"""What the user asks of one interface, from `rdma_ipoib` or the module's `interfaces` option."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import InvalidValue
from ...devices.port_options import parse_keys, parse_match
from ...devices.selection import Match
from ...network.addresses import check_addresses, one_or_many, parse_address, parse_entries, parse_number
from ...network.interface import CONNECTED, DATAGRAM, HEADER_BYTES, LARGEST_MTU
from ..opensm.api import parse_pkey

SMALLEST_MTU = 72

_MODES = {"datagram": DATAGRAM, "ud": DATAGRAM, "connected": CONNECTED, "cm": CONNECTED}


class Request(NamedTuple):
    """`pkey` is without its membership bit; None asks for the port's own interface, whichever key that has."""

    address: Sequence[str] = ()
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
    return parse_number(value, "an MTU", SMALLEST_MTU, LARGEST_MTU[CONNECTED])


def checked(request: Request) -> Request:
    """Refuses values that are valid alone but do not fit together."""
    check_addresses(request.address, request.mtu)
    if request.mtu is None:
        return request
    if request.mode == DATAGRAM and request.mtu in (2048, 4096):
        fits = request.mtu - HEADER_BYTES
        raise InvalidValue(f"mtu {request.mtu} leaves no room for the IPoIB header; write {fits}")
    if request.mtu > LARGEST_MTU[request.mode]:
        raise InvalidValue(f"mtu {request.mtu} needs mode: connected; datagram mode ends at {LARGEST_MTU[DATAGRAM]}")
    return request


def parse_interfaces(entries: Sequence[object]) -> List[Request]:
    parsers: Dict[str, Callable[[object], Any]] = {
        "address": one_or_many(parse_address),
        "pkey": parse_pkey,
        "match": parse_match,
        "mtu": parse_mtu,
        "mode": parse_mode,
    }
    return parse_entries(
        entries, lambda entry: checked(Request(**parse_keys(entry, parsers))), lambda each: each.address
    )
