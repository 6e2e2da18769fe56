"""systemd-networkd, also under netplan, which has no P_Key children of its own.

networkd compares all 20 bytes of an IPoIB hardware address, and 12 of them change from boot to boot. So a udev rule
marks the parent with its GUID, and networkd matches the mark.
"""

from typing import Dict, List, Optional, Sequence

from ..configuration import NETWORKD, UDEV_RULES
from ..interface import CONNECTED, LONGEST_NAME, Interface, managed_file
from ..links import NET
from ..routing import routes_of, rules_of
from .base import Backend, Commands

RELOADS_SINCE = 244
KNOWS_PERMANENT_MAC_SINCE = 245
KNOWS_IPOIB_SINCE = 250
_MARK = "LINKUP_IPOIB_PORT"


class Networkd(Backend):
    name = "networkd"
    title = "systemd-networkd"
    bounces_children = False
    names_children_freely = True

    def child_name(self, parent: str, key: str) -> str:
        # Of a long name it is the end that tells two ports apart.
        room = LONGEST_NAME - len(f".{key}")
        return f"{parent if len(parent) <= room else 'ib' + parent[2 - room :]}.{key}"

    def objection(self, interface: Interface) -> Optional[str]:
        if self.facts.systemd and self.facts.systemd < RELOADS_SINCE:
            return (
                f"before systemd {RELOADS_SINCE} it reads new files only by a restart, which disturbs every interface"
            )
        return None

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        # The first file that matches wins: children come before parents, and both before netplan's 10-netplan-*.
        stem = f"{NETWORKD}/0{4 if interface.is_child else 5}-{interface.file_name}"
        family = [each for each in wanted if each.guid == interface.guid]
        if interface.is_ethernet:
            return self._ethernet_files(stem, interface, family)
        return self._ipoib_files(stem, interface, family)

    def _ethernet_files(self, stem: str, interface: Interface, family: Sequence[Interface]) -> Dict[str, str]:
        if interface.is_child:
            netdev = managed_file("[NetDev]", f"Name={interface.name}", "Kind=vlan", "[VLAN]", f"Id={interface.vlan}")
            return {f"{stem}.netdev": netdev, f"{stem}.network": _network(interface, f"Name={interface.name}", [])}
        link = self.facts.parent_on(interface.guid)
        mac = link.mac if link and (self.facts.systemd or 0) >= KNOWS_PERMANENT_MAC_SINCE else None
        match = f"PermanentMACAddress={mac}" if mac else f"Name={interface.name}"
        return {f"{stem}.network": _network(interface, match, [f"VLAN={each.name}" for each in family if each.vlan])}

    def _ipoib_files(self, stem: str, interface: Interface, family: Sequence[Interface]) -> Dict[str, str]:
        # networkd makes a child only from the parent's file, which may be someone else's.
        native = (self.facts.systemd or 0) >= KNOWS_IPOIB_SINCE and not all(each.is_child for each in family)
        children = [f"IPoIB={each.name}" for each in family if native and each.is_child and not interface.is_child]
        marked = not interface.is_child and self._in_udev(interface)
        match = f"Property={_MARK}={interface.guid}" if marked else f"Name={interface.name}"
        files = {f"{stem}.network": _network(interface, match, children)}
        actions = [f'ENV{{{_MARK}}}="{interface.guid}"'] if marked else []
        if interface.is_child and native:
            files[f"{stem}.netdev"] = managed_file(
                "[NetDev]",
                f"Name={interface.name}",
                "Kind=ipoib",
                "# Otherwise networkd makes up a GUID, which the subnet manager does not know.",
                "MACAddress=none",
                "[IPoIB]",
                f"PartitionKey=0x{interface.key}",
                f"Mode={interface.mode}",
            )
        elif interface.is_child:
            actions.append(_on_arrival(_create(interface._replace(parent="$name"))))
        elif interface.mode == CONNECTED:
            # A .network file is documented to take an [IPoIB] section, but systemd 252 ignores it as unknown.
            actions.append(_on_arrival(_set_mode(interface._replace(name="$name"))))
        if actions:
            files[f"{UDEV_RULES}/99-{interface.file_name}.rules"] = _rule(interface, actions)
        return files

    def down(self, interface: Interface) -> Commands:
        return []

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        commands: Commands = []
        marked = sorted({each.parent for each in started if self._in_udev(each) and not each.is_ethernet})
        if any(path.startswith(UDEV_RULES) for path in paths) and any(link.in_udev for link in self.facts.links):
            commands.append(["udevadm", "control", "--reload"])
        if marked:
            commands.append(["udevadm", "trigger", "--action=change", "--settle", *(f"{NET}/{n}" for n in marked)])
        # networkd makes a child only when it first sees its .netdev, and never changes a mode.
        for interface in started:
            link = self.facts.link_of(interface)
            if link is None:
                commands.append(_create(interface))
            elif interface.is_ethernet:
                # A VLAN cannot have a larger MTU than its parent, and networkd sets both at once.
                commands += (
                    [["ip", "link", "set", "dev", link.name, "mtu", str(interface.mtu)]] if interface.mtu else []
                )
            elif link.mode != interface.mode:
                commands.append(_set_mode(interface))
        return [*commands, ["networkctl", "reload"]]

    def up(self, interface: Interface) -> Commands:
        return [["networkctl", "reconfigure", interface.name]]

    def hand_back(self, name: str) -> Commands:
        return [["networkctl", "reconfigure", name]]

    def _in_udev(self, interface: Interface) -> bool:
        parent = self.facts.parent_on(interface.guid)
        return bool(parent and parent.in_udev)


def _network(interface: Interface, match: str, children: Sequence[str]) -> str:
    lines = [
        "[Match]",
        match,
        "[Link]",
        "RequiredForOnline=no",
        f"MTUBytes={interface.mtu}" if interface.mtu else "",
        "[Network]",
        "ConfigureWithoutCarrier=yes",
        "KeepConfiguration=static",
        "IPv6AcceptRA=no",
        *(f"Address={address}" for address in interface.addresses),
        *children,
    ]
    for route in routes_of(interface):
        way = f"Gateway={route.gateway}" if route.gateway else "Scope=link" if "." in route.destination else ""
        lines += ["[Route]", f"Destination={route.destination}", way]
        lines.append(f"Table={route.table}" if route.table else f"Metric={interface.table}")
    for rule in rules_of(interface):
        lines += ["[RoutingPolicyRule]", f"From={rule.source}", f"Table={rule.table}", f"Priority={rule.table}"]
    return interface.file(*lines)


def _create(child: Interface) -> List[str]:
    kind = ["type", "ipoib", "pkey", f"0x{child.key}", "mode", child.mode]
    if child.is_ethernet:
        kind = ["type", "vlan", "id", child.key]
    return ["ip", "link", "add", "link", child.parent, "name", child.name, *kind]


def _set_mode(interface: Interface) -> List[str]:
    return ["ip", "link", "set", "dev", interface.name, "type", "ipoib", "mode", interface.mode]


def _on_arrival(command: Sequence[str]) -> str:
    return f'ACTION=="add", RUN+="/sbin/{" ".join(command)}"'


def _rule(interface: Interface, actions: Sequence[str]) -> str:
    # Children share the parent's GUID. Only the parent is its own lower link.
    parent = (
        f'SUBSYSTEM=="net", ATTR{{type}}=="32", ATTR{{address}}=="*:{interface.guid_bytes}", '
        'PROGRAM=="/usr/bin/test $attr{ifindex} = $attr{iflink}"'
    )
    return managed_file(*(f"{parent}, {action}" for action in actions))
