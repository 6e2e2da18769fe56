"""rdma_probe_level: fabric, the test of the whole fabric's speed."""
