"""NetworkManager, through keyfiles, which it reads whatever its other plug-ins are, and also under netplan."""

import uuid
from typing import Dict, List, Optional, Sequence

from ..configuration import KEYFILES
from ..interface import Interface
from ..routing import routes_of, rules_of, version_of
from .base import Backend, Commands, name_too_long

ACTIVATION_SECONDS = 20


class NetworkManager(Backend):
    name = "networkmanager"
    title = "NetworkManager"
    # It ignores a keyfile that others may read.
    file_mode = 0o600
    waits_for_carrier = True

    def objection(self, interface: Interface) -> Optional[str]:
        # It cuts a long name at the end and the kernel in the middle, so it never finds the child that it has made.
        return None if interface.is_ethernet else name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        kind = "vlan" if interface.vlan else "ethernet" if interface.is_ethernet else "infiniband"
        text = interface.file(
            "[connection]",
            f"id=linkup-{interface.name}",
            f"uuid={_uuid(interface)}",
            f"type={kind}",
            "autoconnect-priority=100",
            "autoconnect-retries=0",
            *(self._ethernet(interface) if interface.is_ethernet else _infiniband(interface)),
            *_family(interface, 4, "disabled"),
            *_family(interface, 6, "ignore"),
        )
        return {f"{KEYFILES}/{interface.file_name}.nmconnection": text}

    def _ethernet(self, interface: Interface) -> List[str]:
        link = None if interface.is_child else self.facts.parent_on(interface.guid)
        mac = link.mac if link else None
        lines = [
            "" if mac else f"interface-name={interface.name}",
            "[ethernet]",
            f"mac-address={mac}" if mac else "",
            f"mtu={interface.mtu}" if interface.mtu else "",
        ]
        if interface.is_child:
            # With the parent's UUID here, it never makes a VLAN whose file it reads before the parent's.
            lines += ["[vlan]", f"id={interface.vlan}", f"parent={interface.parent}"]
        return lines

    def down(self, interface: Interface) -> Commands:
        # A profile whose file is gone goes down by itself, and `connection down` would block its next autoconnect.
        return []

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        return [["nmcli", "connection", "reload"]]

    def up(self, interface: Interface) -> Commands:
        device = [] if interface.is_child else ["ifname", interface.name]
        return [["nmcli", "--wait", str(ACTIVATION_SECONDS), "connection", "up", "uuid", _uuid(interface), *device]]

    def hand_back(self, name: str) -> Commands:
        return [["nmcli", "--wait", str(ACTIVATION_SECONDS), "device", "connect", name]]


def _uuid(interface: Interface) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, interface.file_name))


def _infiniband(interface: Interface) -> List[str]:
    if interface.is_child:
        # It creates a child only from the parent's name.
        place = [f"parent={interface.parent}", f"p-key={int(interface.key, 16)}"]
    else:
        # It compares only the GUID, which the children share; their names have a dot.
        place = [f"mac-address={'00:' * 12}{interface.guid_bytes}", "[match]", "interface-name=!*.*;"]
    return ["[infiniband]", f"transport-mode={interface.mode}", f"mtu={interface.mtu}" if interface.mtu else "", *place]


def _family(interface: Interface, version: int, otherwise: str) -> List[str]:
    addresses = interface.addresses_of(version)
    lines = [f"[ipv{version}]", f"method={'manual' if addresses else otherwise}"]
    lines += [f"address{number}={address}" for number, address in enumerate(addresses, 1)]
    routes = [route for route in routes_of(interface) if version_of(route.destination) == version]
    for number, route in enumerate(routes, 1):
        metric = None if route.table else str(interface.table)
        lines.append(f"route{number}={','.join(filter(None, (route.destination, route.gateway, metric)))}")
        lines.append(f"route{number}_options=table={route.table}" if route.table else "")
    rules = [rule for rule in rules_of(interface) if version_of(rule.source) == version]
    for number, rule in enumerate(rules, 1):
        lines.append(f"routing-rule{number}=priority {rule.table} from {rule.source} table {rule.table}")
    return lines
