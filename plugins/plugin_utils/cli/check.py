"""linkup check"""

from .common import InventoryOption, hosts_in_words, read_inventory


def check(inventory: InventoryOption = None) -> None:
    """Validate an inventory and its firmware images, contacting no host."""
    hosts = read_inventory(inventory).hosts
    print(f"The inventory is valid: {hosts_in_words(len(hosts))}.")
