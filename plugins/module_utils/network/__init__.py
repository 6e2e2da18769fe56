"""Configures IP interfaces through the host's network manager, for every subject that has addresses."""
