"""Checks the IP addresses that users write."""

import ipaddress

from ..base.finding import InvalidValue
from ..base.identifiers import quoted_text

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
