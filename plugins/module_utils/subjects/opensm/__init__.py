"""Configures and watches the subnet manager."""
