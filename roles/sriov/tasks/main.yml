---
# Written by `make docs` from the code.
- name: Make the virtual functions
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: sriov
    __stage_goal: provision
    __stage_entries:
      - name: sriov
        title: Make the virtual functions
        tasks: together
        plans_again: true
