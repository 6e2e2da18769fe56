"""Checks and repairs a kernel's RDMA modules: in an image, or in the kernels that a host runs and boots next."""
