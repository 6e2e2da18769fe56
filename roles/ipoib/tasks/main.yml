---
# Written by `make docs` from the code.
- name: Configure the IPoIB interfaces
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: ipoib
    __stage_goal: provision
    __stage_entries:
      - name: ipoib
        title: Configure the IPoIB interfaces
        tasks: together
        plans_again: false
