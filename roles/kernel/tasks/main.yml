---
# Written by `make docs` from the code.
- name: Fix the modules of the running and the next kernel
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: kernel
    __stage_goal: provision
    __stage_entries:
      - name: kernel
        title: Fix the modules of the running and the next kernel
        tasks: together
        plans_again: true
