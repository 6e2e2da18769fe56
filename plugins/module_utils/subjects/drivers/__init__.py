"""Installs and loads the RDMA stack."""
