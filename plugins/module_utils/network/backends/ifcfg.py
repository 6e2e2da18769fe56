"""The two dialects of ifcfg files: EL's network scripts and SUSE's wicked. Both know an interface only by its name."""

from typing import Dict, Optional, Sequence

from ..configuration import NETWORK_SCRIPTS, WICKED
from ..facts import IFUP_IB
from ..interface import CONNECTED, DATAGRAM, Interface
from .base import Backend, name_too_long

_SCRIPTS_DATAGRAM_MTU = 2044


class NetworkScripts(Backend):
    name = "ifcfg"
    title = "network-scripts"

    def objection(self, interface: Interface) -> Optional[str]:
        if self.facts.has_ifup_ib is False and (interface.is_child or interface.mode == CONNECTED):
            return f"only {IFUP_IB} makes children and sets connected mode, and this host lacks it"
        if interface.mode == DATAGRAM and (interface.mtu or 0) > _SCRIPTS_DATAGRAM_MTU:
            return f"its ifup-ib allows datagram mode no more than mtu: {_SCRIPTS_DATAGRAM_MTU}"
        return name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        lines = [
            f"DEVICE={interface.name}",
            "TYPE=InfiniBand",
            "ONBOOT=yes",
            "BOOTPROTO=none",
            "NM_CONTROLLED=no",
            "NOZEROCONF=yes",
            f"CONNECTED_MODE={'yes' if interface.mode == CONNECTED else 'no'}",
            f"MTU={interface.mtu}" if interface.mtu else "",
        ]
        if interface.is_child:
            lines += ["PKEY=yes", f"PKEY_ID=0x{interface.key}", f"PHYSDEV={interface.parent}"]
        for number, address in enumerate(interface.addresses_of(4)):
            ip, _, prefix = address.partition("/")
            lines += [f"IPADDR{number}={ip}", f"PREFIX{number}={prefix}"]
        if interface.addresses_of(6):
            first, *others = interface.addresses_of(6)
            lines += ["IPV6INIT=yes", "IPV6_AUTOCONF=no", f"IPV6ADDR={first}"]
            lines.append(f'IPV6ADDR_SECONDARIES="{" ".join(others)}"' if others else "")
        return {f"{NETWORK_SCRIPTS}/ifcfg-{interface.name}": interface.file(*lines)}


class Wicked(Backend):
    name = "wicked"
    title = "wicked"

    def objection(self, interface: Interface) -> Optional[str]:
        return name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        # IPOIB_MODE marks the file as InfiniBand whatever its name. Before May 2024, wicked took a child's parent and
        # key from any name. Since then it does so only below ib0, ib1 and so on, and otherwise needs these variables.
        child = [f"IPOIB_DEVICE='{interface.parent}'", f"IPOIB_PKEY='0x{interface.key}'"] if interface.is_child else []
        text = interface.file(
            "STARTMODE='auto'",
            f"BOOTPROTO='{'static' if interface.addresses else 'none'}'",
            f"IPOIB_MODE='{interface.mode}'",
            *child,
            f"MTU='{interface.mtu}'" if interface.mtu else "",
            *(f"IPADDR_{number}='{address}'" for number, address in enumerate(interface.addresses)),
        )
        return {f"{WICKED}/ifcfg-{interface.name}": text}
