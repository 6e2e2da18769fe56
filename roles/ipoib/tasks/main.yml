---
- name: Survey and plan
  ansible.builtin.import_role:
    name: linkup.rdma.survey

- name: Do the planned work
  ansible.builtin.import_tasks: work.yml
