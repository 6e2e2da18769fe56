"""Resolves the members of each partition, from the inventory alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.identifiers import parse_guid
from ....module_utils.subjects.opensm import codes
from ....module_utils.subjects.opensm.rules_file import Rule
from ...core.inventory import Inventory
from .member_ports import MemberPort
from .partition import BroadcastGroup, Partition
from .variables import SM_GROUP, OpensmSettings

DEFAULT_NAME = "Default"


@dataclass(frozen=True)
class ResolvedPartition:
    """A partition with its members looked up. Each table gives the kind of membership: limited, full or both."""

    partition: Partition
    hosts: dict[str, str] = field(default_factory=dict)
    guids: dict[str, str] = field(default_factory=dict)
    keywords: dict[str, str] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)

    def membership(self, host: str, guids: Collection[str] = ()) -> str | None:
        """The host's strongest membership, by its name, a group, a keyword or one of these port GUIDs."""
        return self._strongest(self.hosts.get(host), *map(self.guids.get, guids))

    def port_membership(self, host: str, port: MemberPort) -> str | None:
        return self._strongest(self.hosts.get(host) if self.takes(port) else None, self.guids.get(port.guid))

    def takes(self, port: MemberPort) -> bool:
        """Whether this port of a member joins by its host's name."""
        return not port.excluded and (not self.partition.ports or port.name in self.partition.ports)

    def _strongest(self, *kinds: str | None) -> str | None:
        everyone = (self.keywords.get(codes.ALL), self.keywords.get(codes.ALL_CAS))
        return max(filter(None, (*kinds, *everyone)), key=codes.KINDS.index, default=None)


def settings_by_host(inventory: Inventory) -> dict[str, OpensmSettings]:
    return {name: OpensmSettings.of(settings) for name, settings in inventory.hosts.items()}


def sm_hosts(inventory: Inventory) -> list[str]:
    return inventory.groups.get(SM_GROUP, [])


def partitions_stated(inventory: Inventory) -> bool:
    return any(OpensmSettings.of(settings).default_partition for settings in inventory.hosts.values())


def resolve_partitions(inventory: Inventory) -> list[ResolvedPartition]:
    """The cluster's partitions, the default one first. Call it once, not for each host."""
    hosts = settings_by_host(inventory).values()
    partitions = next((settings.partitions for settings in hosts if settings.partitions), [])
    default_kind = next((settings.default_partition for settings in hosts if settings.default_partition), None)
    return [_look_up(partition, inventory) for partition in with_default(partitions, default_kind)]


def with_default(partitions: list[Partition], default_kind: str | None) -> list[Partition]:
    """An entry with the default key adds to the default partition, which otherwise has an IPoIB network."""
    plain = Partition.model_construct(name=DEFAULT_NAME, pkey=codes.DEFAULT_KEY, ipoib=BroadcastGroup())
    default = next((partition for partition in partitions if partition.pkey == codes.DEFAULT_KEY), plain)
    listed = {kind: list(members) for kind, members in default.listed.items()}
    listed[default_kind or codes.FULL].append(codes.ALL)
    # Limited members can reach only full ones, and all must reach the subnet manager.
    listed[codes.FULL].append(codes.SELF)
    ipoib = default.ipoib if "ipoib" in default.model_fields_set else plain.ipoib
    others = [partition for partition in partitions if partition is not default]
    return [default.model_copy(update={**listed, "ipoib": ipoib}), *others]


def rules_of(looked_up: Sequence[ResolvedPartition], ports_of: Mapping[str, Sequence[MemberPort]]) -> list[Rule]:
    """Each port once, with its strongest kind, and the weakest kinds first: in opensm the last mention wins."""
    rules = []
    for resolved in looked_up:
        by_host = (
            (port.guid, kind)
            for host, kind in resolved.hosts.items()
            for port in ports_of.get(host, ())
            if resolved.takes(port)
        )
        mentions = [*resolved.keywords.items(), *resolved.guids.items(), *by_host]
        strongest = dict(sorted(mentions, key=lambda mention: codes.KINDS.index(mention[1])))
        members = dict(sorted(strongest.items(), key=lambda mention: (codes.KINDS.index(mention[1]), mention[0])))
        partition, ipoib = resolved.partition, resolved.partition.ipoib
        group = (codes.MTU_CODES[ipoib.mtu], codes.RATE_CODES[ipoib.rate]) if ipoib else None
        rules.append(Rule(partition.name, partition.pkey, members, group, partition.sl, partition.index0))
    return rules


def _look_up(partition: Partition, inventory: Inventory) -> ResolvedPartition:
    resolved = ResolvedPartition(partition)
    for kind, members in partition.listed.items():
        for member in members:
            if member in codes.KEYWORDS:
                resolved.keywords[member] = kind
            elif member in inventory.hosts:
                resolved.hosts[member] = kind
            elif member in inventory.groups:
                resolved.hosts.update(dict.fromkeys(inventory.groups[member], kind))
            else:
                try:
                    resolved.guids[parse_guid(member)] = kind
                except InvalidValue:
                    resolved.unknown.append(member)
    return resolved
