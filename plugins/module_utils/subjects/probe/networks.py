"""The host's IP addresses."""

import ipaddress
import re
from typing import Dict, Optional

from ...base.commands import run
from .children import read_within


def local_networks(timeout: float) -> Dict[str, str]:
    """Each address that can be routed, with its network."""
    # A driver that hangs while it holds the kernel's lock on interfaces blocks `ip` beyond any signal.
    listed = read_within(timeout, "the IP addresses", lambda: run(("ip", "-o", "address", "show"), timeout=None).stdout)
    found = re.findall(r"\binet6? ([0-9a-f.:]+)(?: peer [0-9a-f.:]+)?(/[0-9]+)? .*\bscope (?:global|site)", listed)
    return {address: str(ipaddress.ip_interface(address + prefix).network) for address, prefix in found}


def network_with(gid: str, networks: Dict[str, str]) -> Optional[str]:
    """The IP network of the local address that this GID stands for."""
    address = ipaddress.IPv6Address(gid)
    return networks.get(str(address.ipv4_mapped or address))
