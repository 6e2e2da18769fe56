---
- name: Set up the subnet manager
  linkup.rdma.stage:
    name: opensm

- name: Plan again, so that a failure holds the other managers back
  linkup.rdma.plan:
  ignore_errors: false
