"""Inventory validation, planning and diagnosis, over all subjects."""
