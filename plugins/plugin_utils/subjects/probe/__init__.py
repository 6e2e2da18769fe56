"""Plans and judges the proof that a port carries RDMA."""
