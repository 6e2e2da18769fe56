---
- name: Move verified bytes through each port
  linkup.rdma.stage:
    name: prove
