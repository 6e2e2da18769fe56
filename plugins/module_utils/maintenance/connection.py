"""Finds the interfaces and PCI functions that carry the SSH connection which started this module."""

import glob
import ipaddress
import os
import re
from typing import List, Optional, Set, Tuple

from ..base.commands import run
from ..base.files import read_text

_NET = "/sys/class/net"


def carrying_functions() -> Optional[Set[str]]:
    interfaces = carrying_interfaces()
    return None if interfaces is None else {pci for name in interfaces for pci in functions_under(name)}


def carrying_interfaces() -> Optional[Set[str]]:
    """Empty if the module did not come by SSH, and None if the way to the controller cannot be told."""
    ends = _ssh_ends()
    if ends is None or ends[0].startswith("127.") or ends[0] == "::1":
        return set()
    client, server = ends
    if "%" in client:
        return interfaces_under(client.partition("%")[2])
    route = _interfaces_of("get", client, "from", server)
    if not route:
        return None
    # Requests may come in by one interface and replies leave by another.
    holders = re.findall(r"(?m)^[0-9]+: ([^\s@]+)", run(["ip", "-o", "address", "show", "to", server]).stdout)
    if not functions_under(route[0]):
        # Neither a tunnel nor a bridge of Open vSwitch says what it runs over, so both likely ways count.
        route = [*_interfaces_of("show", "default"), "ovs-system"]
    return {lower for name in (*route, *holders) for lower in interfaces_under(name)}


def diverted_client(network: str, *, wins_a_tie: bool) -> Optional[str]:
    """The SSH client's address, if a new route to this network in the main table would take the replies to it."""
    ends, new = _ssh_ends(), ipaddress.ip_network(network)
    # A link-local client has its interface in its address, and one that did not come by IP is UNKNOWN.
    if ends is None or not re.fullmatch("[0-9a-f.:]+", ends[0]) or ipaddress.ip_address(ends[0]) not in new:
        return None
    client, server = ends
    if " table " in run(["ip", "-o", "route", "get", client, "from", server]).stdout:
        # A rule sends them to another table first.
        return None
    routes = run(["ip", f"-{new.version}", "-o", "route", "show", "match", client]).stdout
    lengths = (int(length or new.max_prefixlen) for length in re.findall(r"(?m)^[0-9a-f.:]+(?:/([0-9]+))? ", routes))
    longest = max(lengths, default=0)
    return client if new.prefixlen > longest or (wins_a_tie and new.prefixlen == longest) else None


def _interfaces_of(*route: str) -> List[str]:
    return re.findall(r"\bdev (\S+)", run(["ip", "-o", "route", *route]).stdout)


def functions_under(interface: str) -> Set[str]:
    links = (f"{_NET}/{name}/{link}" for name in interfaces_under(interface) for link in ("device", "device/physfn"))
    return {os.path.basename(os.path.realpath(link)) for link in links if os.path.exists(link)}


def interfaces_under(interface: str) -> Set[str]:
    """Itself, and through bonds, bridges, VLANs and IPoIB children down to the hardware."""
    here = f"{_NET}/{interface}"
    lower = [os.path.basename(path)[len("lower_") :] for path in glob.glob(f"{glob.escape(here)}/lower_*")]
    if read_text(f"{here}/type") == "32\n":
        # An IPoIB child that was made by netlink names its parent only by index.
        index = read_text(f"{here}/iflink")
        paths = (path for path in glob.glob(f"{_NET}/*/ifindex") if read_text(path) == index)
        lower += {os.path.basename(os.path.dirname(path)) for path in paths} - {interface}
    return {interface}.union(*map(interfaces_under, lower))


def _ssh_ends() -> Optional[Tuple[str, str]]:
    """sudo drops SSH_CONNECTION, so it is looked for in this process and each one above it."""
    pid = str(os.getpid())
    while pid != "0":
        try:
            variables, status = read_text(f"/proc/{pid}/environ") or "", read_text(f"/proc/{pid}/status") or ""
        except OSError:
            return None
        found = re.search(r"(?:^|\0)SSH_CONNECTION=(\S+) [0-9]+ (\S+) [0-9]+", variables)
        if found:
            return found.group(1), found.group(2)
        parent = re.search(r"(?m)^PPid:\s*([0-9]+)", status)
        pid = parent.group(1) if parent else "0"
    return None
