"""Plans and checks the RDMA stack."""
