"""What the back ends have in common."""

from typing import Dict, List, Optional, Sequence

from ..configuration import SYSCTL
from ..facts import NetworkFacts
from ..interface import LONGEST_NAME, Interface, managed_file
from ..routing import ARP_SETTINGS

Commands = List[List[str]]


class Backend:
    name = ""
    title = ""
    file_mode = 0o644
    # The kernel takes a parent's children down with it.
    bounces_children = True
    names_children_freely = False
    waits_for_carrier = False
    can_overrule_others = True

    def __init__(self, facts: NetworkFacts) -> None:
        self.facts = facts

    def child_name(self, parent: str, key: str) -> str:
        """The name that the kernel gives, which shortens the parent's part."""
        return f"{parent[: LONGEST_NAME - len(key) - 1]}.{key}"

    def objection(self, interface: Interface) -> Optional[str]:
        """Why this back end cannot configure the interface, or None."""
        return None

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        """The network manager's own files, by path."""
        raise NotImplementedError

    def all_files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        files = self.files(interface, wanted)
        if interface.table:
            # udev applies these to each interface as it appears. The slashes allow a name with a dot.
            lines = (f"net/ipv4/conf/{interface.name}/{key} = {value}" for key, value in ARP_SETTINGS.items())
            files[f"{SYSCTL}/99-{interface.file_name}.conf"] = managed_file(*lines)
        return files

    def down(self, interface: Interface) -> Commands:
        """Takes the interface down. These run while its old files are still there."""
        return [["ifdown", interface.name]]

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        """Makes the network manager read the files that were written or removed. Every command must succeed."""
        return []

    def up(self, interface: Interface) -> Commands:
        return [["ifup", interface.name]]

    def hand_back(self, name: str) -> Commands:
        """Brings an interface up from other people's files, once Linkup's are gone."""
        return [["ifup", name]]


def name_too_long(interface: Interface) -> Optional[str]:
    if interface.is_child and interface.name != f"{interface.parent}.{interface.key}":
        room = LONGEST_NAME - len(f".{interface.key}")
        return (
            f"it needs the name {interface.parent}.{interface.key}, and the kernel allows {LONGEST_NAME} characters, "
            f"so the parent needs a name of at most {room}, as from a systemd .link file"
        )
    return None
