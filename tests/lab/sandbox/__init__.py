"""Sandboxes: hosts made of namespaces, with stand-ins for the kernel's side and the distribution."""
