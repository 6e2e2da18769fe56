"""Reads partitions.conf in the one layout that Linkup writes, which avoids every trap of opensm's parser.

After one syntax error, opensm drops the whole file and lets every port talk to every other. So this reader accepts
only what is known to be safe, and each file must pass it before it is put in place.
"""

import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from ...base.finding import InvalidValue
from . import codes

# opensm cuts a line after 4,094 bytes.
LONGEST_LINE = 1000

_HEADER = re.compile(
    r"([A-Za-z0-9_.-]{1,31})=(0x[0-7][0-9a-f]{3})(?:,ipoib,mtu=([1-5]),rate=([2-9]|1[0-9]|2[0-4]))?"
    r"(?:,sl=([1-9]|1[0-5]))?(,indx0)?:"
)
_MEMBER = re.compile(
    r"  (?:NONE|(0x(?!0{16})[0-9a-f]{16}|" + "|".join(codes.KEYWORDS) + r")=(limited|full|both))([,;])(?: # .*)?"
)
_PRINTABLE = re.compile("[ -~]*")


class Rule(NamedTuple):
    """`group` holds the MTU and rate codes of the IPoIB group. `members` gives each GUID's or keyword's kind."""

    name: str
    key: int
    members: Dict[str, str]
    group: Optional[Tuple[int, int]] = None
    sl: int = 0
    index0: bool = False


# What opensm does when it has no file.
OPEN_FABRIC = [Rule("Default", codes.DEFAULT_KEY, {codes.ALL: codes.FULL, codes.SELF: codes.FULL}, (4, 3))]


def parse(text: str) -> List[Rule]:
    rules: Dict[int, Rule] = {}
    rule: Optional[Rule] = None
    strongest = 0
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > LONGEST_LINE or not _PRINTABLE.fullmatch(line):
            raise InvalidValue(f"line {number} is too long, or is not plain ASCII")
        if not line or line.startswith("#"):
            continue
        match = (_HEADER if rule is None else _MEMBER).fullmatch(line)
        if match is None:
            raise InvalidValue(f"line {number} is not a {'member' if rule else 'rule'}: {line[:80]}")
        if rule is None:
            name, key, mtu, rate, sl, index0 = match.groups()
            rule = Rule(name, int(key, 16), {}, (int(mtu), int(rate)) if mtu else None, int(sl or 0), bool(index0))
            if not rule.key or rules.setdefault(rule.key, rule) is not rule:
                raise InvalidValue(f"line {number} has the key {key}, which is 0 or taken")
            strongest = 0
            continue
        member, kind, end = match.groups()
        if member:
            # In opensm the last mention of a port wins, and in this order that is the strongest.
            if codes.KINDS.index(kind) < strongest:
                raise InvalidValue(f"line {number} has a {kind} member after a stronger one")
            strongest = codes.KINDS.index(kind)
            rule.members[member] = kind
        if end == ";":
            rule = None
    if rule is not None:
        raise InvalidValue(f"the rule {rule.name} does not end")
    if codes.DEFAULT_KEY not in rules or codes.ALL not in rules[codes.DEFAULT_KEY].members:
        raise InvalidValue("no rule puts ALL in the default partition")
    return list(rules.values())


def parse_if_ours(text: Optional[str]) -> Optional[List[Rule]]:
    """Parses a file in Linkup's layout, and returns None for any other."""
    try:
        return OPEN_FABRIC if text is None else parse(text)
    except InvalidValue:
        return None


def reload_suffices(before: Optional[List[Rule]], after: List[Rule]) -> bool:
    """A running opensm makes new multicast groups, but never alters one that exists."""
    if before is None:
        return False
    old = {rule.key: rule for rule in before if rule.group}
    return all((rule.group, rule.sl) == (old[rule.key].group, old[rule.key].sl) for rule in after if rule.key in old)


def describe(before: Optional[List[Rule]], after: List[Rule]) -> List[str]:
    """One line for each partition that changes."""
    old = {rule.key: rule for rule in before or ()}
    lines = []
    for rule in after:
        was = old.pop(rule.key, None)
        title = f"partition {rule.name} ({rule.key:#06x})"
        if was is None:
            lines.append(f"create {title} with {_count(len(rule.members))}")
        elif was != rule:
            counts = {
                "add": len(rule.members.keys() - was.members.keys()),
                "remove": len(was.members.keys() - rule.members.keys()),
                "change": sum(was.members.get(member, kind) != kind for member, kind in rule.members.items()),
            }
            parts = [f"{verb} {_count(count)}" for verb, count in counts.items() if count]
            if was._replace(members=rule.members) != rule:
                parts.append("change its settings")
            lines.append(f"{title}: {', '.join(parts)}")
    return lines + [f"delete partition {rule.name} ({rule.key:#06x})" for rule in old.values()]


def _count(members: int) -> str:
    return "1 member" if members == 1 else f"{members} members"
