"""Judges a kernel from its files alone: one in an image, or the one that a host will boot next."""
