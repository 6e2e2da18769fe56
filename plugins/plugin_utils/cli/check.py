"""linkup check"""

from .common import InventoryOption, read_inventory


def check(inventory: InventoryOption = None) -> None:
    """Validate an inventory and its firmware images, contacting no host."""
    count = len(read_inventory(inventory).hosts)
    print(f"The inventory is valid: {count} host{'' if count == 1 else 's'}.")
