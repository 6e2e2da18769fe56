"""Writes the partitions that opensm would make as Linkup's variables."""

import re
from typing import Any

from .....module_utils.subjects.opensm import codes
from .membership import NODE_TYPES, Found, Mention, Player
from .syntax import statements
from .warnings import ParserWarnings


def import_partitions(text: str) -> tuple[dict[str, Any], ParserWarnings]:
    """Returns the variables and the warnings. Raises InvalidValue for a file that cannot be understood."""
    warnings = ParserWarnings()
    player, found = Player(warnings), statements(text, warnings)
    if not found:
        return {"rdma_default_partition": codes.FULL, "rdma_partitions": []}, warnings
    for statement in found:
        player.play(statement)

    default, *others = player.partitions.values()
    default_kind = _take_default_kind(default, warnings)
    with_index0 = _with_index0([default, *others], warnings)
    entries, names = [], set()
    for partition in (default, *others):
        name = _plain(partition.name) or f"{partition.key:#06x}"
        while name.lower() in names:
            name += f"-{partition.key:#06x}"
        names.add(name.lower())
        entry = _entry(name, partition, partition.key in with_index0, warnings)
        if partition is default:
            entry.setdefault("ipoib", False)
        if partition is not default or entry != {"name": name, "pkey": "0x7fff", "ipoib": True}:
            entries.append(entry)
    return {"rdma_default_partition": default_kind, "rdma_partitions": entries}, warnings


def _take_default_kind(default: Found, warnings: ParserWarnings) -> str:
    """Leaves in the partition only what rdma_default_partition does not say."""
    if not default.line:
        warnings.warn(0, "no rule has the key 0x7fff, so all ports are limited members of it, with no IPoIB group")
    adapters = default.types[codes.ALL_CAS]
    own_port = default.ports.get(codes.SELF, adapters)
    if own_port.kind == codes.LIMITED:
        text = "the SM's own port is a limited member of the default partition, so other limited ports cannot "
        warnings.not_carried(own_port.line, text + "reach it; Linkup makes it a full member", changes_keys=True)
    if own_port.kind != codes.BOTH:
        default.ports.pop(codes.SELF, None)
    return codes.LIMITED if any(mention.kind == codes.LIMITED for mention in default.types.values()) else codes.FULL


def _with_index0(partitions: list[Found], warnings: ParserWarnings) -> set[int]:
    """Of two partitions that want index 0 on one port, opensm gives it to the later."""

    def first_lines(partition: Found) -> list[int]:
        return [mention.line for mention in (*partition.types.values(), *partition.ports.values()) if mention.index0]

    keys, taken = set(), set[str]()
    for partition in sorted(filter(first_lines, partitions), key=lambda found: -max(first_lines(found))):
        members, lines = {*partition.types, *partition.ports}, first_lines(partition)
        overlaps = taken and (members & taken or codes.ALL_CAS in members or codes.ALL_CAS in taken)
        if overlaps or len(lines) < len(members):
            why = "a later rule takes index 0 on some of its ports" if overlaps else "it holds for only some members"
            warnings.not_carried(max(lines), f"indx0 of {partition.key:#06x}, as {why}")
        else:
            keys.add(partition.key)
            taken |= members
    return keys


def _entry(name: str, partition: Found, index0: bool, warnings: ParserWarnings) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": name, "pkey": f"{partition.key:#06x}"}
    members = _members(partition, warnings)
    for kind in (codes.FULL, codes.LIMITED, codes.BOTH):
        if listed := [_plain(member) for member, mention in members.items() if mention.kind == kind]:
            entry[kind] = listed
    if group := partition.group:
        given = {"mtu": (group.mtu, codes.DEFAULT_MTU), "rate": (group.rate, codes.DEFAULT_RATE)}
        entry["ipoib"] = {key: value for key, (value, usual) in given.items() if value != usual} or True
    if partition.sl:
        entry["sl"] = partition.sl
    if index0:
        entry["index0"] = True
    return entry


def _members(partition: Found, warnings: ParserWarnings) -> dict[str, Mention]:
    kinds = {mention.kind for mention in partition.types.values()}
    types = partition.types
    if len(types) == len(NODE_TYPES) and len(kinds) == 1:
        types = {codes.ALL: types[codes.ALL_CAS]}
    if partition.key == codes.DEFAULT_KEY:
        general = codes.LIMITED if codes.LIMITED in kinds else codes.FULL
        types = {keyword: mention for keyword, mention in types.items() if mention.kind != general}

    adapters = partition.types.get(codes.ALL_CAS)
    ports = {}
    for port, mention in partition.ports.items():
        if adapters and codes.KINDS.index(mention.kind) < codes.KINDS.index(adapters.kind):
            text = f"{port}={mention.kind} as an exception among {adapters.kind} members; in Linkup the stronger wins"
            warnings.not_carried(mention.line, f"{text}, so list the {adapters.kind} ones by group", changes_keys=True)
        if not adapters or mention.kind != adapters.kind or port == codes.ALL_VCAS:
            ports[port] = mention
    return {**types, **ports}


def _plain(text: str) -> str:
    """Braces would make Ansible take the text for a template."""
    return re.sub("[{}]", "_", text).strip()
