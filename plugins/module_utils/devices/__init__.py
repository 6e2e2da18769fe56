"""The system, its cards and ports, their selection, packages and the firmware tools."""
