"""Starts an image's own kernel and root in QEMU, and probes Soft-RoCE there."""
