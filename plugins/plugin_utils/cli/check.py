"""linkup check"""

from .common import InventoryOption, hosts_in_words, read_inventory


def check(inventory: InventoryOption = None) -> None:
    """Validate an inventory and its firmware images, contacting no host."""
    valid = read_inventory(inventory)
    disabled = f", and {len(valid.disabled)} with rdma_enabled: false" if valid.disabled else ""
    print(f"The inventory is valid: {hosts_in_words(len(valid.enabled))}{disabled}.")
