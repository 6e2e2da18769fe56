"""Finds causes in what the kernel, opensm and the RDMA tools have said."""
