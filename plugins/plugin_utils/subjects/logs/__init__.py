"""Finds causes in the messages of the kernel, opensm and the programs that use RDMA."""
