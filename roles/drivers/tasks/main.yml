---
# Written by `make docs` from the code.
- name: Install and load the drivers
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: drivers
    __stage_goal: provision
    __stage_entries:
      - name: drivers
        title: Install and load the drivers
        tasks: together
        plans_again: true
