"""Makes GPU hosts ready for GPUDirect RDMA, NCCL and UCX."""
