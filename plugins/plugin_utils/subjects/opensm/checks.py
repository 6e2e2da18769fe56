"""Validates the partitions across variables and hosts, before any host is contacted."""

import itertools
import re
from collections.abc import Collection, Iterator

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.identifiers import parse_guid
from ....module_utils.subjects.opensm import codes
from ...core.inventory import InvalidVariable, Inventory
from ...core.text import name_some
from ...core.variable_types import suggestion
from .members import ResolvedPartition, partitions_stated, resolve_partitions, settings_by_host, sm_hosts
from .variables import OpensmSettings

# A suggestion compares a name with every host's, so only the first few unknown names get one.
MOST_SUGGESTIONS = 10


def one_set_of_partitions(inventory: Inventory) -> Iterator[InvalidVariable]:
    """All SM hosts need the same partitions. A standby that lacks them would drop them when it takes over."""
    must_have = set(sm_hosts(inventory))
    for field in ("partitions", "default_partition"):
        values = {name: getattr(settings, field) for name, settings in settings_by_host(inventory).items()}
        first = next((name for name, value in values.items() if value), None)
        if first is None:
            continue
        # The hosts of a group share one object, so a long list is compared once and not once for each host.
        found_equal = set()
        for name, value in values.items():
            if id(value) in found_equal or not (value or name in must_have):
                continue
            if value == values[first]:
                found_equal.add(id(value))
            else:
                problem = f"{'differs from that of' if value else 'is not set, but is on'} {first}"
                yield InvalidVariable(
                    name, f"rdma_{field}", f"{problem}; a cluster has one, so set it for the group all"
                )


def default_is_chosen(inventory: Inventory) -> Iterator[InvalidVariable]:
    if not partitions_stated(inventory):
        problem = (
            "is required with rdma_partitions; write limited to keep the partitions apart, "
            "or full to let all ports talk through the default partition"
        )
        for name, settings in settings_by_host(inventory).items():
            if settings.partitions:
                yield InvalidVariable(name, "rdma_default_partition", problem, needed_by="rdma_partitions")


def members_are_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    owner = next((name for name, settings in settings_by_host(inventory).items() if settings.partitions), None)
    if owner is None:
        return
    looked_up = resolve_partitions(inventory)
    positions = {
        partition.pkey: at for at, partition in enumerate(OpensmSettings.of(inventory.hosts[owner]).partitions)
    }
    suggestions = itertools.count()
    for resolved in looked_up:
        if resolved.partition.pkey not in positions:
            continue
        unknown = set(resolved.unknown)
        for kind, members in resolved.partition.listed.items():
            variable = f"rdma_partitions[{positions[resolved.partition.pkey]}].{kind}"
            for member in members:
                if member in unknown:
                    yield InvalidVariable(
                        owner, variable, _unknown(member, inventory, next(suggestions) < MOST_SUGGESTIONS)
                    )
                elif _is_ambiguous(member, inventory):
                    yield InvalidVariable(
                        owner, variable, f"{member} has two meanings here; rename the host or the group"
                    )
    for (one, other), shared in _index0_rivals(looked_up).items():
        problem = f"{one!r} and {other!r} both want index 0 on {name_some(shared)}; choose one"
        yield InvalidVariable(owner, "rdma_partitions", problem)


def port_names_are_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    """Checks each partition's port names. A member that has none of them would be silently left out."""
    owner = next((name for name, settings in settings_by_host(inventory).items() if settings.partitions), None)
    if owner is None:
        return
    names_of = {
        name: settings.port_names.union(filter(None, settings.port_guids.values()))
        for name, settings in settings_by_host(inventory).items()
    }
    known = set().union(*names_of.values())
    by_key = {resolved.partition.pkey: resolved for resolved in resolve_partitions(inventory)}
    for at, partition in enumerate(OpensmSettings.of(inventory.hosts[owner]).partitions):
        if not partition.ports:
            continue
        variable, asked = f"rdma_partitions[{at}].ports", " or ".join(partition.ports)
        listed = {member for members in partition.listed.values() for member in members}
        if everyone := listed & {codes.ALL, codes.ALL_CAS}:
            problem = f"does not narrow {min(everyone)}, which is every port on the fabric; list the group all instead"
            yield InvalidVariable(owner, variable, problem)
        elif unknown := [name for name in partition.ports if name not in known]:
            yield InvalidVariable(owner, variable, unknown_port_name(unknown[0], known))
        else:
            problem = (
                f"this member has no port named {asked}, so it would not join {partition.name!r}; "
                "name its ports in rdma_ports, add their name here, or take the host out of the partition"
            )
            members = (host for host in by_key[partition.pkey].hosts if inventory.hosts[host].enabled)
            yield from (
                InvalidVariable(host, variable, problem)
                for host in members
                if names_of[host].isdisjoint(partition.ports)
            )


def declared_guids_differ(inventory: Inventory) -> Iterator[InvalidVariable]:
    owners: dict[str, str] = {}
    for name, settings in settings_by_host(inventory).items():
        for guid in settings.port_guids:
            if owners.setdefault(guid, name) != name:
                yield InvalidVariable(
                    name, "rdma_port_guids", f"{guid} is {owners[guid]}'s too; set this for each host"
                )


def declared_names_are_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    """A host that Linkup cannot survey has no rdma_ports, and names its ports here alone."""
    for name, settings in settings_by_host(inventory).items():
        declared = set(filter(None, settings.port_guids.values()))
        for unknown in sorted(declared - settings.port_names) if settings.ports else ():
            yield InvalidVariable(name, "rdma_port_guids", unknown_port_name(unknown, settings.port_names))


def _unknown(member: str, inventory: Inventory, suggest: bool) -> str:
    if re.fullmatch("0[xX].*|[0-9a-fA-F:]{12,}", member):
        try:
            parse_guid(member)
        except InvalidValue as error:
            return str(error)
    near = suggestion(member, [*codes.KEYWORDS, *inventory.groups, *inventory.hosts]) if suggest else None
    return f"{member!r:.80} is no group, host or port GUID" + (f"; did you mean {near}?" if near else "")


def unknown_port_name(name: str, known: Collection[str]) -> str:
    near = suggestion(name, sorted(known))
    advice = f"did you mean {near}?" if near else f"write name: {name} in the entry for those ports"
    return f"no entry of rdma_ports has the name {name}; {advice}"


def _is_ambiguous(member: str, inventory: Inventory) -> bool:
    is_host = member in inventory.hosts
    if member in codes.KEYWORDS:
        return is_host or member in inventory.groups
    return is_host and inventory.groups.get(member, [member]) != [member]


def _index0_rivals(looked_up: list[ResolvedPartition]) -> dict[tuple[str, str], list[str]]:
    """The members that two partitions both claim, by the names of the two."""
    claimants = [resolved for resolved in looked_up if resolved.partition.index0]
    on_all = next((resolved for resolved in claimants if resolved.keywords.keys() & {codes.ALL, codes.ALL_CAS}), None)
    claims: dict[str, list[ResolvedPartition]] = {}
    rivals: dict[tuple[str, str], list[str]] = {}
    for resolved in claimants:
        for member in (*resolved.hosts, *resolved.guids, *resolved.keywords):
            earlier = claims.setdefault(member, [])
            sharing = (each for each in earlier if member not in resolved.hosts or _share_ports(each, resolved))
            if (other := on_all or next(sharing, resolved)) is not resolved:
                rivals.setdefault((other.partition.name, resolved.partition.name), []).append(member)
            earlier.append(resolved)
    return rivals


def _share_ports(one: ResolvedPartition, other: ResolvedPartition) -> bool:
    names, other_names = one.partition.ports, other.partition.ports
    return not (names and other_names) or not set(names).isdisjoint(other_names)


CHECKS = (
    one_set_of_partitions,
    default_is_chosen,
    members_are_known,
    port_names_are_known,
    declared_guids_differ,
    declared_names_are_known,
)
