"""The linkup command."""
