"""Errors in rdma_ipoib that show before any host is contacted."""

import ipaddress
import itertools
from collections.abc import Iterator

from ....module_utils.network.interface import host_part
from ...core.inventory import InvalidVariable, Inventory
from ...core.settings import Settings
from ...core.variable_types import suggestion
from ..opensm.api import OpensmSettings, ResolvedPartition, unknown_port_name
from .networks import Networks
from .variables import IpoibEntry, IpoibSettings


def addresses_differ(inventory: Inventory) -> Iterator[InvalidVariable]:
    owners: dict[str, str] = {}
    for name, settings in inventory.hosts.items():
        for ip in (host_part(address) for entry in IpoibSettings.of(settings).ipoib for address in entry.address):
            if owners.get(ip) == name:
                yield InvalidVariable(name, "rdma_ipoib", f"{ip} is given twice; keep one")
            elif owners.setdefault(ip, name) != name:
                yield InvalidVariable(name, "rdma_ipoib", f"{ip} is {owners[ip]}'s too; give each host its own address")


def port_names_are_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    for name, settings in inventory.hosts.items():
        for position, entry in enumerate(IpoibSettings.of(settings).ipoib):
            for unknown in (each for each in entry.port_names if each not in settings.port_names):
                problem = unknown_port_name(unknown, settings.port_names)
                yield InvalidVariable(name, f"rdma_ipoib[{position}].match.name", problem)


def partitions_fit(inventory: Inventory) -> Iterator[InvalidVariable]:
    if not any(IpoibSettings.of(settings).ipoib for settings in inventory.hosts.values()):
        return
    networks = Networks(inventory)
    for name, settings in inventory.hosts.items():
        found = [
            networks.partition_of(entry, name, OpensmSettings.of(settings).port_guids)
            for entry in IpoibSettings.of(settings).ipoib
        ]
        for position, (entry, resolved) in enumerate(zip(IpoibSettings.of(settings).ipoib, found, strict=True)):
            if problem := _problem(name, settings, entry, resolved, networks):
                yield InvalidVariable(name, f"rdma_ipoib[{position}]", problem)
        keys = [
            resolved.partition.pkey if resolved else entry.pkey
            for entry, resolved in zip(IpoibSettings.of(settings).ipoib, found, strict=True)
        ]
        subnets = [
            (key, ipaddress.ip_interface(address).network)
            for key, entry in zip(keys, IpoibSettings.of(settings).ipoib, strict=True)
            for address in entry.address
            if key and len(keys) > 1
        ]
        for (key, one), (other_key, other) in itertools.combinations(dict.fromkeys(subnets), 2):
            if key != other_key and one.overlaps(other):
                problem = f"{one} and {other} overlap on two partitions, so routes would hide one; give each its own"
                yield InvalidVariable(name, "rdma_ipoib", problem)


def _problem(
    name: str, settings: Settings, entry: IpoibEntry, resolved: ResolvedPartition | None, networks: Networks
) -> str | None:
    if resolved is None and entry.partition is not None:
        near = suggestion(entry.partition, [each.partition.name for each in networks.partitions])
        advice = f"did you mean {near}?" if near else "add it there, or give its pkey if someone else manages it"
        return f"{entry.partition!r:.80} is not in rdma_partitions; {advice}"
    if resolved is None:
        is_unknown = networks.stated and entry.pkey
        return f"no entry of rdma_partitions has the key {entry.pkey:#06x}; add one" if is_unknown else None
    partition = resolved.partition
    # A member that is listed by GUID may prove to be this host; the plan decides that.
    if not resolved.membership(name, OpensmSettings.of(settings).port_guids) and not resolved.guids:
        return f"this host is no member of {partition.name!r}; add it to that partition, or remove the address"
    by_name_alone = partition.ports and not (resolved.guids or resolved is networks.default)
    if by_name_alone and entry.port_names and set(entry.port_names).isdisjoint(partition.ports):
        taken = " or ".join(partition.ports)
        return f"{partition.name!r} has only the ports named {taken}; match one of those, or add this name to its ports"
    if partition.ipoib is None:
        return f"{partition.name!r} has no IPoIB network; add ipoib: true to it in rdma_partitions"
    largest = networks.largest_mtu(entry, resolved)
    if largest and entry.mtu and entry.mtu > largest:
        return f"mtu {entry.mtu} is more than the {largest} of {partition.name!r}; raise its ipoib.mtu, or lower this"
    return None
