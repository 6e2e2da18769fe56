---
- name: Configure the IPoIB interfaces
  linkup.rdma.stage:
    name: ipoib
