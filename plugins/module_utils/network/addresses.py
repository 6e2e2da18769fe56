"""Checks the IP addresses and numbers that users write for an interface."""

import ipaddress
import re
from typing import Any, Callable, List, Optional, Sequence, TypeVar

from ..base.finding import InvalidValue
from ..base.identifiers import quoted_text
from .interface import host_part

Request = TypeVar("Request")

SMALLEST_IPV6_MTU = 1280


def parse_address(value: object) -> str:
    example = "10.10.0.5/16"
    text = quoted_text(value, "an address", example)
    try:
        address = ipaddress.ip_interface(text)
    except ValueError:
        address = None
    if address is None or "%" in text:
        raise InvalidValue(f'{text!r:.80} is not an IP address; write one as "{example}" or "fd00::5/64"')
    if "/" not in text:
        raise InvalidValue(f'{text} has no prefix length; add it, as in "{text}/{24 if address.version == 4 else 64}"')
    ip, network = address.ip, address.network
    if ip.is_loopback or ip.is_multicast or ip.is_unspecified or ip.is_link_local or not network.prefixlen:
        raise InvalidValue(f"{text} cannot be an interface's static address; choose an ordinary one")
    if address.version == 4 and network.prefixlen < 31 and ip in (network.network_address, network.broadcast_address):
        raise InvalidValue(f"{text} is the first or last address of its network; choose one in between")
    return str(address)


def parse_number(value: object, what: str, least: int, most: int) -> int:
    text = str(value).strip()
    if not re.fullmatch("[0-9]{1,5}", text) or not least <= int(text) <= most:
        raise InvalidValue(f"{value!r:.80} is not {what}; write a number from {least} to {most}")
    return int(text)


def one_or_many(parse: Callable[[object], str]) -> Callable[[object], Any]:
    return lambda value: list(map(parse, value if isinstance(value, (list, tuple)) else [value]))


def check_addresses(addresses: Sequence[str], mtu: Optional[int]) -> None:
    if not addresses:
        raise InvalidValue('address is missing; write one as "10.10.0.5/16"')
    if mtu and mtu < SMALLEST_IPV6_MTU and any(":" in address for address in addresses):
        raise InvalidValue(f"mtu {mtu} is too small for IPv6; write at least {SMALLEST_IPV6_MTU}")


def parse_entries(
    entries: Sequence[object], parse: Callable[[object], Request], addresses_of: Callable[[Request], Sequence[str]]
) -> List[Request]:
    """Parses a module's option `interfaces`, in which no address may stand twice."""
    requests, used = [], set()
    for position, entry in enumerate(entries):
        try:
            request = parse(entry)
            for ip in map(host_part, addresses_of(request)):
                if ip in used:
                    raise InvalidValue(f"{ip} is given twice; keep one")
                used.add(ip)
        except InvalidValue as error:
            raise InvalidValue(f"interfaces[{position}]: {error}") from None
        requests.append(request)
    return requests
