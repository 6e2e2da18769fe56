"""Gives an interface a routing table, rules and ARP settings of its own, and reads those from the kernel.

Without them, all interfaces of a host answer ARP for one another, and one of them carries all traffic of a subnet.
"""

import ipaddress
import itertools
import re
from typing import Collection, Dict, List, NamedTuple, Optional, Sequence

from ..evidence.evidence import Evidence
from ..evidence.rows import Command
from .interface import IPOIB, ROCE, Interface, host_part

TOPIC = "routing"
CONF = "/proc/sys/net/ipv4/conf"
# Answer ARP only for the interface's own addresses, ask with one of them, and accept packets by any way back.
ARP_SETTINGS = {"arp_announce": 2, "arp_ignore": 1, "rp_filter": 2}
DEFAULT_ROUTES = {4: "0.0.0.0/0", 6: "::/0"}

# A table's number is also the priority of its rules, and the metric of its interface's routes in the main table.
_FIRST_TABLE = {IPOIB: 21000, ROCE: 22000}

ROWS = (
    Command(
        "ip-routes",
        ("ip",),
        ("-o", "route", "show", "table", "all"),
        topic=TOPIC,
        lines="^default|(table|metric) 2[12][0-9][0-9][0-9]",
    ),
    Command("ip-rules", ("ip",), ("-4", "rule", "show"), topic=TOPIC),
    Command("ip6-rules", ("ip",), ("-6", "rule", "show"), topic=TOPIC),
    Command("arp-settings", ("grep",), ("-rs", *(f"--include={name}" for name in ARP_SETTINGS), "", CONF), topic=TOPIC),
)


class Route(NamedTuple):
    """`table` is None for the main table."""

    destination: str
    gateway: Optional[str] = None
    table: Optional[int] = None

    def __str__(self) -> str:
        return " ".join(self.words())

    def words(self) -> List[str]:
        """As `ip route` takes it."""
        via = ["via", self.gateway] if self.gateway else []
        return [self.destination, *via, *(["table", str(self.table)] if self.table else [])]

    @property
    def is_default(self) -> bool:
        return self.table is None and self.destination in DEFAULT_ROUTES.values()


class Rule(NamedTuple):
    source: str
    table: int

    def words(self) -> List[str]:
        """As `ip rule` takes it."""
        return ["from", self.source, "table", str(self.table), "priority", str(self.table)]


def version_of(address: str) -> int:
    return 6 if ":" in address else 4


def subnet_of(address: str) -> str:
    return str(ipaddress.ip_interface(address).network)


def routes_of(interface: Interface) -> List[Route]:
    if not interface.table:
        return []
    gateways = {version_of(gateway): gateway for gateway in interface.gateways}
    return [
        *(Route(subnet, None, interface.table) for subnet in sorted(set(map(subnet_of, interface.addresses)))),
        *(Route(DEFAULT_ROUTES[version], gateway, interface.table) for version, gateway in sorted(gateways.items())),
        *(Route(network, gateways.get(version_of(network))) for network in interface.routes),
    ]


def rules_of(interface: Interface) -> List[Rule]:
    return [Rule(host_part(address), interface.table) for address in interface.addresses] if interface.table else []


def route_arguments(route: Route, interface: Interface, device: str) -> List[str]:
    return [*route.words(), "dev", device, *([] if route.table else ["metric", str(interface.table)])]


def shares_a_subnet(interface: Interface, interfaces: Sequence[Interface]) -> bool:
    own = [ipaddress.ip_interface(address).network for address in interface.addresses]
    others = (address for other in interfaces if other != interface for address in other.addresses)
    return any(ipaddress.ip_interface(address).network.overlaps(subnet) for address in others for subnet in own)


def free_table(subject: str, taken: Collection[Optional[int]]) -> int:
    return next(number for number in itertools.count(_FIRST_TABLE[subject]) if number not in taken)


def read_routes(evidence: Evidence) -> Optional[Dict[str, List[Route]]]:
    """By interface: the default routes, and those in Linkup's tables or with its metrics."""
    output = evidence.output("ip-routes")
    if output is None or not output.ok:
        return None
    found: Dict[str, List[Route]] = {}
    for line in output.stdout.splitlines():
        table = re.search(r" table (\S+)", line)
        if table and not re.fullmatch("[0-9]{1,10}", table.group(1)):
            continue
        # A route over several paths has one such pair for each.
        for gateway, name in re.findall(r"(?: via (?:inet6 )?(\S+))? dev (\S+)", line):
            destination = _destination(line.split()[0], gateway)
            if destination:
                route = Route(destination, gateway or None, int(table.group(1)) if table else None)
                found.setdefault(name, []).append(route)
    return found


def _destination(word: str, gateway: str) -> Optional[str]:
    """In a redacted capture, a network may have host bits."""
    try:
        return DEFAULT_ROUTES[version_of(gateway)] if word == "default" else str(ipaddress.ip_network(word, False))
    except ValueError:
        return None


def read_rules(evidence: Evidence) -> Optional[List[Rule]]:
    first, second = evidence.output("ip-rules"), evidence.output("ip6-rules")
    if first is None or not first.ok:
        return None
    text = first.stdout + (second.stdout if second else "")
    return [Rule(source, int(table)) for source, table in re.findall(r"from (\S+) .*lookup ([0-9]{1,10})\b", text)]


def read_arp_settings(evidence: Evidence) -> Dict[str, Dict[str, int]]:
    output = evidence.output("arp-settings")
    found: Dict[str, Dict[str, int]] = {}
    for name, key, value in re.findall(
        rf"(?m)^{CONF}/([^/\n]+)/(\w+):([0-9]{{1,3}})$", output.stdout if output else ""
    ):
        found.setdefault(name, {})[key] = int(value)
    return found
