"""What the network managers have in common."""

from typing import Dict, List, Optional, Sequence

from ..facts import Facts
from ..interface import LONGEST_NAME, Interface

Commands = List[List[str]]


class Manager:
    name = ""
    title = ""
    file_mode = 0o644
    # The kernel takes a parent's children down with it.
    bounces_children = True
    names_children_freely = False
    waits_for_carrier = False
    can_overrule_others = True

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def child_name(self, parent: str, key: str) -> str:
        """The name that the kernel gives, which shortens the parent's part."""
        return f"{parent[: LONGEST_NAME - len(key) - 1]}.{key}"

    def objection(self, interface: Interface) -> Optional[str]:
        """Why this manager cannot do it."""
        return None

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        raise NotImplementedError

    def down(self, interface: Interface) -> Commands:
        """Run while the old files are still there."""
        return [["ifdown", interface.name]]

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        """Has the manager read these files, which were written or removed. All of it must succeed."""
        return []

    def up(self, interface: Interface) -> Commands:
        return [["ifup", interface.name]]


def name_too_long(interface: Interface) -> Optional[str]:
    if interface.is_child and interface.name != f"{interface.parent}.{interface.key}":
        return (
            f"it needs the name {interface.parent}.{interface.key}, and the kernel allows {LONGEST_NAME} characters, "
            "so the parent needs a name of at most 10, as from a systemd .link file"
        )
    return None
