---
- name: Check the inventory
  ansible.builtin.import_role:
    name: linkup.rdma.stage
    tasks_from: start

- name: Survey and plan
  ansible.builtin.import_role:
    name: linkup.rdma.stage
    tasks_from: survey
