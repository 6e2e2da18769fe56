"""The copy of the probe that provision leaves on a host."""

PATH = "/usr/local/bin/linkup-probe"
