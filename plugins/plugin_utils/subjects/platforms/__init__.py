"""Checks ESXi and illumos hosts, which Linkup diagnoses and does not set up."""
