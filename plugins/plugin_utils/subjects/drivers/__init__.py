"""Plans and judges the RDMA stack."""
