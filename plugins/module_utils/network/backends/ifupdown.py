"""Debian's /etc/network/interfaces."""

from typing import Dict, Optional, Sequence

from ..configuration import INTERFACES, STANZAS
from ..interface import Interface
from ..routing import route_arguments, routes_of, rules_of, version_of
from .base import Backend, Commands, name_too_long


class Ifupdown(Backend):
    name = "ifupdown"
    title = "ifupdown"
    # It applies every stanza of an interface, not the best one.
    can_overrule_others = False

    def objection(self, interface: Interface) -> Optional[str]:
        if not self.facts.includes_stanzas:
            return f"{INTERFACES} lacks the line `source {STANZAS}/*`"
        if self.facts.ifupdown2 and interface.pkey:
            return "ifupdown2 takes a P_Key child for a VLAN"
        return name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        stanza = self._stanza(interface)
        # The first interface with the port's GUID is the parent.
        by_guid = f"mac/*:{interface.guid_bytes}/1={stanza}"
        lines = [
            f"auto {stanza if stanza == interface.name else by_guid}",
            f"iface {stanza} inet manual",
            "" if interface.is_ethernet else f"    up ip link set dev $IFACE type ipoib mode {interface.mode}",
            f"    up ip link set dev $IFACE mtu {interface.mtu}" if interface.mtu else "",
        ]
        for address in interface.addresses_of(4):
            lines += [f"iface {stanza} inet static", f"    address {address}"]
        for address in interface.addresses_of(6):
            # Waiting for duplicate detection fails on a port with no carrier yet.
            lines += [f"iface {stanza} inet6 static", f"    address {address}", "    dad-attempts 0"]
        for route in routes_of(interface):
            lines.append(f"    up ip route replace {' '.join(route_arguments(route, interface, '$IFACE'))}")
        for rule in rules_of(interface):
            command = f"ip -{version_of(rule.source)} rule {{}} {' '.join(rule.words())}"
            lines += [f"    up {command.format('add')} || true", f"    down {command.format('del')} || true"]
        return {f"{STANZAS}/{interface.file_name}": interface.file(*lines)}

    def down(self, interface: Interface) -> Commands:
        return [["ifdown", "--force", self._argument(interface)]]

    def up(self, interface: Interface) -> Commands:
        return [["ifup", "--force", self._argument(interface)]]

    def _stanza(self, interface: Interface) -> str:
        by_name = interface.is_child or interface.is_ethernet or self.facts.ifupdown2
        return interface.name if by_name else f"linkup-{interface.identity}"

    def _argument(self, interface: Interface) -> str:
        stanza = self._stanza(interface)
        return stanza if stanza == interface.name else f"{interface.name}={stanza}"
