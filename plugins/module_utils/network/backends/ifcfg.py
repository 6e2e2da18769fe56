"""The two dialects of ifcfg files: EL's network scripts and SUSE's wicked. Both know an interface only by its name."""

from typing import Dict, List, Optional, Sequence

from ..configuration import NETWORK_SCRIPTS, WICKED
from ..facts import IFUP_IB
from ..interface import CONNECTED, DATAGRAM, Interface
from ..routing import route_arguments, routes_of, rules_of, version_of
from .base import Backend, name_too_long

_SCRIPTS_DATAGRAM_MTU = 2044


class NetworkScripts(Backend):
    name = "ifcfg"
    title = "network-scripts"

    def objection(self, interface: Interface) -> Optional[str]:
        if interface.is_ethernet:
            return None
        if self.facts.has_ifup_ib is False and (interface.is_child or interface.mode == CONNECTED):
            return f"only {IFUP_IB} makes children and sets connected mode, and this host lacks it"
        if interface.mode == DATAGRAM and (interface.mtu or 0) > _SCRIPTS_DATAGRAM_MTU:
            return f"its ifup-ib allows datagram mode no more than mtu: {_SCRIPTS_DATAGRAM_MTU}"
        return name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        lines = [
            f"DEVICE={interface.name}",
            "TYPE=Ethernet" if interface.is_ethernet else "TYPE=InfiniBand",
            "ONBOOT=yes",
            "BOOTPROTO=none",
            "NM_CONTROLLED=no",
            "NOZEROCONF=yes",
            "" if interface.is_ethernet else f"CONNECTED_MODE={'yes' if interface.mode == CONNECTED else 'no'}",
            f"MTU={interface.mtu}" if interface.mtu else "",
        ]
        if interface.vlan:
            lines += ["VLAN=yes", f"VLAN_ID={interface.vlan}", f"PHYSDEV={interface.parent}"]
        elif interface.is_child:
            lines += ["PKEY=yes", f"PKEY_ID=0x{interface.key}", f"PHYSDEV={interface.parent}"]
        for number, address in enumerate(interface.addresses_of(4)):
            ip, _, prefix = address.partition("/")
            lines += [f"IPADDR{number}={ip}", f"PREFIX{number}={prefix}"]
        if interface.addresses_of(6):
            first, *others = interface.addresses_of(6)
            lines += ["IPV6INIT=yes", "IPV6_AUTOCONF=no", f"IPV6ADDR={first}"]
            lines.append(f'IPV6ADDR_SECONDARIES="{" ".join(others)}"' if others else "")
        further: Dict[str, List[str]] = {}
        for route in routes_of(interface):
            kind = "route6" if version_of(route.destination) == 6 else "route"
            further.setdefault(kind, []).append(" ".join(route_arguments(route, interface, interface.name)))
        for rule in rules_of(interface):
            further.setdefault("rule6" if version_of(rule.source) == 6 else "rule", []).append(" ".join(rule.words()))
        return _files(NETWORK_SCRIPTS, interface, lines, further)


class Wicked(Backend):
    name = "wicked"
    title = "wicked"

    def objection(self, interface: Interface) -> Optional[str]:
        return None if interface.is_ethernet else name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        lines = [
            "STARTMODE='auto'",
            f"BOOTPROTO='{'static' if interface.addresses else 'none'}'",
            *_wicked_link(interface),
            f"MTU='{interface.mtu}'" if interface.mtu else "",
            *(f"IPADDR_{number}='{address}'" for number, address in enumerate(interface.addresses)),
        ]
        routes = [
            f"{route.destination} {route.gateway or '-'} - {interface.name} "
            + (f"table {route.table}" if route.table else f"metric {interface.table}")
            for route in routes_of(interface)
        ]
        rules = [f"ipv{version_of(rule.source)} {' '.join(rule.words())}" for rule in rules_of(interface)]
        return _files(WICKED, interface, lines, {"ifroute": routes, "ifrule": rules} if rules else {})


def _wicked_link(interface: Interface) -> List[str]:
    if interface.is_ethernet:
        return [f"ETHERDEVICE='{interface.parent}'", f"VLAN_ID='{interface.vlan}'"] if interface.vlan else []
    # IPOIB_MODE marks the file as InfiniBand whatever its name. Before May 2024, wicked took a child's parent and
    # key from any name. Since then it does so only below ib0, ib1 and so on, and otherwise needs these variables.
    child = [f"IPOIB_DEVICE='{interface.parent}'", f"IPOIB_PKEY='0x{interface.key}'"] if interface.is_child else []
    return [f"IPOIB_MODE='{interface.mode}'", *child]


def _files(directory: str, interface: Interface, lines: List[str], further: Dict[str, List[str]]) -> Dict[str, str]:
    """`further` has the lines of other files, by the first part of their names."""
    return {
        f"{directory}/ifcfg-{interface.name}": interface.file(*lines),
        **{f"{directory}/{kind}-{interface.name}": interface.further_file(*own) for kind, own in further.items()},
    }
