"""Describes a change of the partitions for the plan, naming each member by host and port."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....module_utils.subjects.opensm import codes
from ....module_utils.subjects.opensm.rules_file import Rule
from ...core.text import in_name_order
from .deployment import Deployment
from .vfs import vf_owners

_KEYWORDS = {
    codes.ALL: "all ports",
    codes.ALL_CAS: "all adapters",
    "ALL_SWITCHES": "all switches",
    "ALL_ROUTERS": "all routers",
    codes.ALL_VCAS: "all virtual ports",
    codes.SELF: "the master SM",
}
_MTUS = {code: mtu for mtu, code in codes.MTU_CODES.items()}
_RATES = {code: rate for rate, code in codes.RATE_CODES.items()}

# By GUID: the host, and the port as device/number or else by its GUID.
Owners = Mapping[str, tuple[str, str]]


def owners_of(deployment: Deployment) -> Owners:
    """Names each GUID. The stored copies still know a replaced card, and a host that has left the inventory."""
    owners = {
        guid: (name, f"{copy.port(guid).name} (was {guid})" if guid in copy.places else guid)
        for copy in deployment.stored_copies
        for name, guids in copy.hosts.items()
        for guid in guids
    }
    owners |= vf_owners(deployment.vfs)
    return owners | {port.guid: (name, port.label) for name, ports in deployment.ports_of.items() for port in ports}


def describe(before: Sequence[Rule], after: Sequence[Rule], owners: Owners) -> Iterator[str]:
    old = {rule.key: rule for rule in before}
    for rule in after:
        was = old.pop(rule.key, None)
        if was is None:
            yield f"create {_title(rule)}"
        changes = (
            *(_setting_changes(was, rule) if was else ()),
            *_member_changes(was.members if was else {}, rule.members, owners),
        )
        yield from (f"{_title(rule)}: {change}" for change in changes)
    for rule in old.values():
        yield f"delete {_title(rule)}"
        yield from (f"{_title(rule)}: {change}" for change in _member_changes(rule.members, {}, owners))


def _title(rule: Rule) -> str:
    return f"partition {rule.name} ({rule.key:#06x})"


def _setting_changes(before: Rule, after: Rule) -> Iterator[str]:
    for (setting, old), new in zip(_settings(before).items(), _settings(after).values(), strict=True):
        if old != new:
            yield f"{setting}: {old} -> {new}"


def _settings(rule: Rule) -> dict[str, object]:
    ipoib = f"MTU {_MTUS.get(rule.group[0])} at {_RATES.get(rule.group[1], 0):g} Gb/s" if rule.group else "none"
    return {"name": rule.name, "IPoIB": ipoib, "sl": rule.sl, "index0": str(rule.index0).lower()}


def _member_changes(before: Mapping[str, str], after: Mapping[str, str], owners: Owners) -> Iterator[str]:
    changed: dict[tuple[str, str], list[str]] = {}
    for member in {**before, **after}:
        if before.get(member) != after.get(member):
            changed.setdefault((before.get(member, ""), after.get(member, "")), []).append(member)
    for (old, new), members in changed.items():
        for who in _named(members, owners):
            yield f"{who}: {old} -> {new}" if old and new else f"remove {who}" if old else f"add {who} as {new}"


def _named(members: Iterable[str], owners: Owners) -> Iterator[str]:
    """Hosts with the same ports share a line. None is left out, since the plan is there to be reviewed."""
    ports_of: dict[str, list[str]] = {}
    others = []
    for member in members:
        if member in owners:
            ports_of.setdefault(owners[member][0], []).append(owners[member][1])
        else:
            others.append(_KEYWORDS.get(member, member))
    hosts_with: dict[str, list[str]] = {}
    for host in in_name_order(ports_of):
        hosts_with.setdefault(", ".join(in_name_order(ports_of[host])), []).append(host)
    yield from (f"{', '.join(hosts)} {ports}" for ports, hosts in hosts_with.items())
    if others:
        yield ", ".join(others)
