"""Files on the controller that planners and rules need. They are read first, since neither may read a file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from .inventory import Inventory

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Loader(Generic[Loaded]):
    """`load` runs once the inventory has passed its checks, before any host is contacted, and again for each role.

    It may raise InventoryError. Its value must be one that pickle can store. `empty` is the value where nothing
    was loaded, as when `linkup doctor` has no inventory.
    """

    name: str
    load: Callable[[Inventory], Loaded]
    empty: Loaded

    def of(self, inventory: Inventory) -> Loaded:
        return cast(Loaded, inventory.loaded.get(self.name, self.empty))
