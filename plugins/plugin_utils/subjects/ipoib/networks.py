"""Says which partition an entry of rdma_ipoib is on."""

from collections.abc import Collection

from ....module_utils.network.interface import DATAGRAM, HEADER_BYTES
from ...core.inventory import Inventory
from ..opensm.api import MemberPort, ResolvedPartition, partitions_stated, resolve_partitions
from .variables import IpoibEntry


class Networks:
    """The cluster's partitions, looked up once."""

    def __init__(self, inventory: Inventory) -> None:
        self.stated = partitions_stated(inventory)
        self.default, *others = self.partitions = resolve_partitions(inventory)
        self.by_key = {resolved.partition.pkey: resolved for resolved in self.partitions}
        self._by_name = {resolved.partition.name.lower(): resolved for resolved in self.partitions}
        self._first_in_tables = [resolved for resolved in others if resolved.partition.index0]

    def named_by(self, entry: IpoibEntry) -> ResolvedPartition | None:
        """None for an entry that names no partition, or one that the inventory does not describe."""
        if entry.partition is not None:
            return self._by_name.get(entry.partition.lower())
        return self.by_key.get(entry.pkey or 0)

    def partition_of(self, entry: IpoibEntry, host: str, guids: Collection[str]) -> ResolvedPartition | None:
        """By the inventory alone. None also where it depends on which port the entry gets."""
        if entry.names_a_partition:
            return self.named_by(entry)
        for resolved in (each for each in self._first_in_tables if each.membership(host, guids)):
            narrowed_to = set(resolved.partition.ports)
            if not narrowed_to or (entry.port_names and narrowed_to.issuperset(entry.port_names)):
                return resolved
            if not (entry.port_names and narrowed_to.isdisjoint(entry.port_names)):
                return None
        return self.default

    def first_on(self, host: str, ports: Collection[MemberPort]) -> ResolvedPartition:
        """The partition at index 0 of these ports' tables."""
        claiming = (each for each in self._first_in_tables if any(each.port_membership(host, port) for port in ports))
        return next(claiming, self.default)

    def largest_mtu(self, entry: IpoibEntry, resolved: ResolvedPartition | None) -> int | None:
        """What the partition allows a datagram interface, if it is Linkup that sets it."""
        if self.stated and resolved and resolved.partition.ipoib and entry.mode == DATAGRAM:
            return resolved.partition.ipoib.mtu - HEADER_BYTES
        return None
