---
- name: Set up the subnet manager whose turn it is
  linkup.rdma.stage:
    name: opensm
  when: inventory_hostname == opensm_turn

- name: Plan again, so that a failure holds the other managers back
  linkup.rdma.plan:
  ignore_errors: false
