"""Judges the physical link and the PCIe slot."""
