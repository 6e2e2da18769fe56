"""Says which P_Keys a set of rules gives to an adapter's port, and how a port's table differs from that."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from ...devices.ports import MEMBERSHIP_BIT
from . import codes
from .rules_file import Rule


class Mismatch(NamedTuple):
    """`not_first` is the key that belongs at index 0, if it is elsewhere in the table."""

    missing: List[int]
    extra: List[int]
    not_first: Optional[int] = None

    def __str__(self) -> str:
        parts = [
            *([f"lacks {spell(self.missing)}"] if self.missing else []),
            *([f"has {spell(self.extra)}"] if self.extra else []),
            *([f"does not have {spell([self.not_first])} at index 0"] if self.not_first else []),
        ]
        return " and ".join(parts)


def spell(keys: Sequence[int]) -> str:
    return " ".join(f"{key:#06x}" for key in keys)


class ExpectedKeys:
    """With `allow_both` (opensm's allow_both_pkeys), a member of the kind "both" holds both forms of the key."""

    def __init__(self, rules: Sequence[Rule], allow_both: bool = False) -> None:
        self._allow_both = allow_both
        self._by_member: Dict[str, List[Tuple[Rule, str]]] = {}
        for rule in rules:
            for member, kind in rule.members.items():
                self._by_member.setdefault(member, []).append((rule, kind))

    def memberships(self, guid: str, is_master: bool = False, is_virtual: bool = False) -> List[Tuple[Rule, str]]:
        strongest: Dict[int, Tuple[Rule, str]] = {}
        for member in (
            codes.ALL,
            codes.ALL_CAS,
            guid,
            *([codes.SELF] if is_master else []),
            *([codes.ALL_VCAS] if is_virtual else []),
        ):
            for rule, kind in self._by_member.get(member, ()):
                if rule.key not in strongest or codes.KINDS.index(kind) > codes.KINDS.index(strongest[rule.key][1]):
                    strongest[rule.key] = (rule, kind)
        return list(strongest.values())

    def of(self, guid: str, is_master: bool = False, is_virtual: bool = False) -> Set[int]:
        keys = set()
        for rule, kind in self.memberships(guid, is_master, is_virtual):
            if kind != codes.LIMITED:
                keys.add(rule.key | MEMBERSHIP_BIT)
            if kind == codes.LIMITED or (kind == codes.BOTH and self._allow_both):
                keys.add(rule.key)
        return keys

    def mismatch(
        self, guid: str, is_master: bool, table: Sequence[int], is_virtual: bool = False
    ) -> Optional[Mismatch]:
        """`table` is in the port's order, without its empty slots."""
        wanted = self.of(guid, is_master, is_virtual)
        first = next((rule.key for rule, _ in self.memberships(guid, is_master, is_virtual) if rule.index0), None)
        bare = [key & ~MEMBERSHIP_BIT for key in table]
        found = Mismatch(
            sorted(wanted - set(table)),
            sorted(set(table) - wanted),
            first if first in bare and first != bare[0] else None,
        )
        return found if any(found) else None
