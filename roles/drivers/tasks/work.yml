---
- name: Install and load the RDMA stack
  linkup.rdma.stage:
    name: drivers

- name: Plan again, now that the cards are up
  linkup.rdma.plan:
  ignore_errors: false
