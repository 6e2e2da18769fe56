"""Plays the rules through as opensm does (osm_prtn.c), to find who ends up in which partition."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from .....module_utils.base.finding import InvalidValue
from .....module_utils.base.identifiers import parse_guid
from .....module_utils.devices.ports import MEMBERSHIP_BIT
from .....module_utils.subjects.opensm import codes
from .....module_utils.subjects.opensm.options import number
from .flags import Flags, kind_of, read_flags
from .syntax import Statement, Token
from .warnings import ParserWarnings

NODE_TYPES = (codes.ALL_CAS, "ALL_SWITCHES", "ALL_ROUTERS")
LONGEST_NAME = 31


class Mention(NamedTuple):
    kind: str
    line: int = 0
    index0: bool = False


@dataclass
class Found:
    """`types` holds the last word on each of NODE_TYPES, and `ports` those on single ports since."""

    name: str
    key: int
    line: int = 0
    group: Flags | None = None
    sl: int = 0
    types: dict[str, Mention] = field(default_factory=dict)
    ports: dict[str, Mention] = field(default_factory=dict)


class Player:
    def __init__(self, warnings: ParserWarnings) -> None:
        self._warnings = warnings
        default = Found("Default", codes.DEFAULT_KEY)
        default.types = dict.fromkeys(NODE_TYPES, Mention(codes.LIMITED))
        default.ports = {codes.SELF: Mention(codes.FULL)}
        self.partitions = {default.key: default}
        self._by_name = {default.name: default}
        self._counter = 0

    def play(self, statement: Statement) -> None:
        partition = self._partition(statement.title)
        flags = read_flags(statement.flags, self._warnings)
        if flags.ipoib and partition.group and (flags.mtu, flags.rate) != (partition.group.mtu, partition.group.rate):
            self._warnings.warn(statement.title.line, "an earlier rule made the IPoIB group, and its MTU and rate stay")
        partition.group = partition.group or (flags if flags.ipoib else None)
        partition.sl = (partition.group or flags).sl
        partition.line = partition.line or statement.title.line
        kinds = set()
        for token in statement.members:
            for member in self._members(token):
                mention = Mention(self._kind(token, flags), token.line, flags.index0)
                self._mention(partition, member, mention)
                kinds.add(mention.kind)
        if (number(statement.title.value) or 0) & MEMBERSHIP_BIT and codes.LIMITED in kinds:
            self._warnings.warn(statement.title.line, f"the bit 0x8000 in {statement.title} makes no member full")
        if codes.BOTH in kinds:
            self._warnings.warn(statement.title.line, "both is read as full unless opensm has allow_both_pkeys TRUE")

    def _partition(self, title: Token) -> Found:
        line, name, written = title
        if written is None and name[:1].isdigit():
            name, written = "", name
        key = 0 if written is None else self._key(title, written)
        if key is None:
            name, key = name or title.name, 0
        if not key and name in self._by_name and len(name) <= LONGEST_NAME:
            return self._by_name[name]
        if not key:
            free = (key for key in range(self._counter + 1, codes.DEFAULT_KEY) if key not in self.partitions)
            key = self._counter = next(free, 0)
            if not key:
                raise InvalidValue(f"line {line}: there are more partitions than keys")
            self._warnings.warn(line, f"{title} has no key of its own, so opensm numbers it {key:#06x} when it starts")
            self.partitions[key] = Found(name, key)
        partition = self.partitions.setdefault(key, Found(name, key))
        if key != codes.DEFAULT_KEY and name and partition.name not in ("", name):
            self._warnings.warn(line, f"{title} has the key of {partition.name[:80]}, so the two are one partition")
        elif name and key != codes.DEFAULT_KEY and self._by_name.setdefault(name, partition) is not partition:
            kind = "not the default partition" if name == "Default" else "another partition than the first of that name"
            self._warnings.warn(line, f"{title} is {kind}, since opensm goes by the key")
        return partition

    def _key(self, title: Token, written: str) -> int | None:
        value = number(written)
        if value is None:
            if title.value is not None and not re.fullmatch("[0-9a-fA-F]{1,4}", written):
                raise InvalidValue(f"line {title.line}: {title} has no key that opensm can read; write one as 0x0010")
            self._warnings.rejected(title.line, f"{title} has no key that opensm can read")
            return None if title.value is None else int(written, 16) & codes.DEFAULT_KEY
        if value > 0xFFFF or (value > 9 and not written.lower().startswith("0x")) or re.match("0[0-7]*[1-7].", written):
            self._warnings.warn(title.line, f"the key {written[:40]} is read as {value & codes.DEFAULT_KEY:#06x}")
        return value & codes.DEFAULT_KEY

    def _members(self, token: Token) -> list[str]:
        line, name, _ = token
        keyword = next((word for word in ("NONE", *codes.KEYWORDS) if word.startswith(name)), None)
        if keyword and name not in ("", keyword):
            self._warnings.warn(line, f"the member {name} is read as {keyword}")
        if keyword == codes.ALL_VCAS:
            self._warnings.warn(line, "only NVIDIA's opensm knows ALL_VCAS; any other drops the whole file for it")
        if keyword:
            return [] if keyword == "NONE" else [keyword]
        value = number(name)
        if value and value < 2**64 - 1:
            if not name.lower().startswith("0x"):
                self._warnings.warn(line, f"the member {name} has no 0x, so it is read as {value:#018x}")
            return [f"{value:#018x}"]
        if value:
            self._warnings.warn(line, f"the member {token} is too long for a GUID, and is ignored")
            return []
        self._warnings.rejected(line, f"the member {name[:80]!r} is no port GUID with 0x")
        return [_as_meant(word) for word in name.split() if number(word) != 0]

    def _kind(self, token: Token, flags: Flags) -> str:
        kind = flags.kind if token.value is None else kind_of(token, self._warnings)
        if kind is None:
            lost = ", and the member after it, with no comma, is lost" if " " in (token.value or "") else ""
            self._warnings.warn(token.line, f"{token} is read as limited{lost}")
        return kind or codes.LIMITED

    def _mention(self, partition: Found, member: str, mention: Mention) -> None:
        """The last mention of a port wins, and a GUID is taken for an adapter's."""
        if member not in (codes.ALL, *NODE_TYPES):
            earlier = {member: partition.ports[member]} if member in partition.ports else {}
            partition.ports[member] = mention
        else:
            partition.types.update(dict.fromkeys(NODE_TYPES if member == codes.ALL else [member], mention))
            covers_ports = member in (codes.ALL, codes.ALL_CAS)
            earlier, partition.ports = (partition.ports, {}) if covers_ports else ({}, partition.ports)
        for port, was in earlier.items():
            if was.line and was.kind != codes.LIMITED and mention.kind == codes.LIMITED:
                self._warnings.warn(mention.line, f"{member} makes {port} limited again, after line {was.line}")


def _as_meant(word: str) -> str:
    """Any other word may well be a host or a group, which Linkup does take."""
    try:
        return word.upper() if word.upper() in codes.KEYWORDS else parse_guid(word)
    except InvalidValue:
        return word
