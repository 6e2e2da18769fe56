"""Plans and checks the change between the distribution's RDMA stack and DOCA-OFED."""
