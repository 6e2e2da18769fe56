"""systemd-networkd, also under netplan, which has no P_Key children of its own.

networkd compares all 20 bytes of a hardware address, and 12 of them change from boot to boot. So a udev rule marks the
parent with its GUID, and networkd matches the mark.
"""

from typing import Dict, List, Optional, Sequence

from ..configuration import NETWORKD, UDEV_RULES
from ..interface import CONNECTED, LONGEST_NAME, Interface, managed_file
from ..links import NET
from .base import Backend, Commands

RELOADS_SINCE = 244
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
        stem = f"{NETWORKD}/0{4 if interface.is_child else 5}-linkup-ipoib-{interface.identity}"
        family = [each for each in wanted if each.guid == interface.guid]
        # networkd makes a child only from the parent's file, which may be someone else's.
        native = (self.facts.systemd or 0) >= KNOWS_IPOIB_SINCE and not all(each.is_child for each in family)
        children = [each for each in family if native and each.is_child and not interface.is_child]
        marked = not interface.is_child and self._in_udev(interface)

        files = {
            f"{stem}.network": interface.file(
                "[Match]",
                f"Property={_MARK}={interface.guid}" if marked else f"Name={interface.name}",
                "[Link]",
                "RequiredForOnline=no",
                f"MTUBytes={interface.mtu}" if interface.mtu else "",
                "[Network]",
                "ConfigureWithoutCarrier=yes",
                "KeepConfiguration=static",
                "IPv6AcceptRA=no",
                *(f"Address={address}" for address in interface.addresses),
                *(f"IPoIB={child.name}" for child in children),
            )
        }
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
            files[f"{UDEV_RULES}/99-linkup-ipoib-{interface.identity}.rules"] = _rule(interface, actions)
        return files

    def down(self, interface: Interface) -> Commands:
        return []

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        commands: Commands = []
        marked = sorted({each.parent for each in started if self._in_udev(each)})
        if any(path.startswith(UDEV_RULES) for path in paths) and any(link.in_udev for link in self.facts.links):
            commands.append(["udevadm", "control", "--reload"])
        if marked:
            commands.append(["udevadm", "trigger", "--action=change", "--settle", *(f"{NET}/{n}" for n in marked)])
        # networkd makes a child only when it first sees its .netdev, and never changes a mode.
        for interface in started:
            link = self.facts.link_of(interface)
            if link is None:
                commands.append(_create(interface))
            elif link.mode != interface.mode:
                commands.append(_set_mode(interface))
        return [*commands, ["networkctl", "reload"]]

    def up(self, interface: Interface) -> Commands:
        return [["networkctl", "reconfigure", interface.name]]

    def _in_udev(self, interface: Interface) -> bool:
        parent = self.facts.parent_on(interface.guid)
        return bool(parent and parent.in_udev)


def _create(child: Interface) -> List[str]:
    kind = ["type", "ipoib", "pkey", f"0x{child.key}", "mode", child.mode]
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
