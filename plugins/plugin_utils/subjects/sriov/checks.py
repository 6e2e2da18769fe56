"""Validates `vfs` against the partitions and the SM's options, before any host is contacted."""

from collections.abc import Iterator

from ...core.inventory import InvalidVariable, Inventory
from ...core.variable_types import suggestion
from ..opensm.api import VIRTUALIZATION, OpensmSettings, sm_hosts


def partitions_are_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    stated = (OpensmSettings.of(settings).partitions for settings in inventory.hosts.values())
    names = [partition.name for partition in next(filter(None, stated), [])]
    for host, settings in inventory.hosts.items():
        for position, entry in enumerate(settings.ports):
            if entry.vfs and entry.vfs.partition and entry.vfs.partition not in names:
                near = suggestion(entry.vfs.partition, names)
                advice = f"did you mean {near}?" if near else "add it there"
                problem = f"rdma_partitions has no partition {entry.vfs.partition}; {advice}"
                yield InvalidVariable(host, f"rdma_ports[{position}].vfs.partition", problem)


def virtualization_is_not_disabled(inventory: Inventory) -> Iterator[InvalidVariable]:
    entries = (entry for settings in inventory.hosts.values() for entry in settings.ports)
    if not any(entry.vfs and entry.vfs.count and (entry.mode == "ib" or entry.vfs.partition) for entry in entries):
        return
    for host in sm_hosts(inventory):
        for name, value in VIRTUALIZATION.items():
            if OpensmSettings.of(inventory.hosts[host]).sm_options.get(name, value) != value:
                problem = f"InfiniBand VFs need {name} {value[0]}, which Linkup sets by itself; remove {name}"
                yield InvalidVariable(host, "rdma_sm_options", problem)
