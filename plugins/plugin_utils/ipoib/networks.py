"""Says which partition an entry of rdma_ipoib is on."""

from collections.abc import Collection

from ...module_utils.ipoib.request import DATAGRAM, HEADER_BYTES
from ..fabric.members import Roster, partitions_stated, rosters
from ..inventory.model import Inventory
from .variables import IpoibEntry


class Networks:
    """The rack's partitions, looked up once."""

    def __init__(self, inventory: Inventory) -> None:
        self.stated = partitions_stated(inventory)
        self.default, *others = self.rosters = rosters(inventory)
        self._by_name = {roster.partition.name.lower(): roster for roster in self.rosters}
        self._by_key = {roster.partition.pkey: roster for roster in self.rosters}
        self._first_in_tables = [roster for roster in others if roster.partition.index0]

    def roster_of(self, entry: IpoibEntry, host: str, guids: Collection[str]) -> Roster | None:
        """None for a partition that the inventory does not describe."""
        if entry.partition is not None:
            return self._by_name.get(entry.partition.lower())
        if entry.pkey is not None:
            return self._by_key.get(entry.pkey)
        return self.first_on(host, guids)

    def first_on(self, host: str, guids: Collection[str]) -> Roster:
        """The partition at index 0 of these ports' tables."""
        return next((each for each in self._first_in_tables if each.membership(host, guids)), self.default)

    def largest_mtu(self, entry: IpoibEntry, roster: Roster | None) -> int | None:
        """What the partition allows a datagram interface, if it is Linkup that sets it."""
        if self.stated and roster and roster.partition.ipoib and entry.mode == DATAGRAM:
            return roster.partition.ipoib.mtu - HEADER_BYTES
        return None
