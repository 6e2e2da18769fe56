"""The host's IP addresses."""

import ipaddress
import re
from typing import Dict, Optional

from ..commands import run


def local_networks() -> Dict[str, str]:
    """Each address that can be routed, with its network."""
    listed = run(("ip", "-o", "address", "show")).stdout
    found = re.findall(r"\binet6? ([0-9a-f.:]+)(?: peer [0-9a-f.:]+)?(/[0-9]+)? .*\bscope (?:global|site)", listed)
    return {address: str(ipaddress.ip_interface(address + prefix).network) for address, prefix in found}


def network_of(gid: str, networks: Dict[str, str]) -> Optional[str]:
    address = ipaddress.IPv6Address(gid)
    return networks.get(str(address.ipv4_mapped or address))
