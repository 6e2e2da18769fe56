"""Reads the rdma_ variables of an inventory, and refuses those that are wrong."""
