"""Changes a host between the distribution's RDMA stack and a version of NVIDIA's DOCA-OFED."""
