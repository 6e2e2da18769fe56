"""What a host can tell of a RoCE path: its route, who answered ARP, and the counters of the port's priorities.

Each command names the port's interface, so it also holds for a rail with its own routing table, and in a VRF.
"""

import ipaddress
import re
from typing import Dict, Mapping, Optional

from ...base.commands import run
from ...base.finding import Finding
from ...evidence.live import collect
from ...evidence.rows import Links, Texts
from ...evidence.scopes import DEVICES
from .api import Echo
from .failures import THIS_PORT

_NET = "/sys/class/net"
# mlx5 writes rx_prio3_packets, and mlx4 rx_prio_3_packets.
_PRIORITY_COUNTER = re.compile(r"(?m)^\s*([rt]x)_prio_?([0-7])_(packets|pause|discards|buf_discard): ([0-9]{1,20})$")


def ip_of(gid: str) -> str:
    address = ipaddress.IPv6Address(gid)
    return str(address.ipv4_mapped or address)


def read_macs(interface: str) -> Dict[str, str]:
    """By interface: that one, and all that have a card or an RDMA device. A container host has thousands of others."""
    rows = (Links((f"{_NET}/*/device",)), Texts((f"{DEVICES}/*/ports/*/gid_attrs/ndevs/0",)))
    found = collect(rows, with_cards=False)
    names = {interface, *found.children(_NET), *(name.strip() for name in found.texts.values())}
    addresses = collect((Texts(tuple(f"{_NET}/{name}/address" for name in names)),), with_cards=False)
    return {name: addresses.value(f"{_NET}/{name}/address") or "" for name in sorted(names)}


def wrong_rail(interface: str, other_ip: str, other_interface: str, other_macs: Mapping[str, str]) -> Optional[Finding]:
    """A fault of the other host, if it answered ARP for one of its interfaces with the MAC address of another."""
    listed = run(("ip", "neighbour", "show", "to", other_ip, "dev", interface)).stdout
    answer = re.search(r"\blladdr (\S+)", listed)
    if answer is None or answer.group(1) == other_macs.get(other_interface):
        return None
    name = next((name for name, mac in other_macs.items() if mac == answer.group(1)), None)
    if name is None:
        return None
    seen = f"{name} answered ARP for {other_ip}, which is the address of {other_interface}"
    fix = (
        "list this host's rails in rdma_roce and provision; or set arp_ignore=1 and arp_announce=2 for all of its "
        "interfaces in this network. Then clear the peers' caches with ip neighbour flush"
    )
    return Finding("roce-wrong-rail", THIS_PORT, seen, f"an answer from {other_interface}", fix)


def no_route(interface: str, own_ip: str, other_ip: str) -> Optional[Finding]:
    """A fault of this host. Asked for a path through one interface, IPv4 takes an unknown address for a neighbour."""
    chosen = run(("ip", "route", "get", other_ip, "from", own_ip, "oif", interface))
    family = "-6" if ":" in other_ip else "-4"
    matching = run(("ip", family, "route", "show", "table", "all", "to", "match", other_ip, "dev", interface))
    is_neighbour = any(" via " not in route for route in matching.stdout.splitlines())
    if not matching.ok or (chosen.ok and (" via " in chosen.stdout or is_neighbour)):
        return None
    seen = f"{own_ip} has no route to {other_ip} through {interface}"
    fix = f"give this rail a gateway in rdma_roce and provision; or add a route from {own_ip} through {interface}"
    return Finding("roce-no-route", THIS_PORT, seen, "a route through the rail's own interface", fix)


def packet_loss(echo: Echo) -> Finding:
    seen = f"{echo.lost} of {echo.sent} small packets were lost on the way there and back"
    fix = "read the drop and error counters of the switch ports on this path; then check their PFC, ECN and cables"
    return Finding("roce-packet-loss", THIS_PORT, seen, "no loss", fix)


def read_priority_counters(interface: str) -> Dict[str, int]:
    """Empty without ethtool, and where the driver counts no priorities, as on a virtual function."""
    return parse_priority_counters(run(("ethtool", "-S", interface)).stdout)


def parse_priority_counters(text: str) -> Dict[str, int]:
    return {
        f"{way}_prio{priority}_{what}": int(count) for way, priority, what, count in _PRIORITY_COUNTER.findall(text)
    }
