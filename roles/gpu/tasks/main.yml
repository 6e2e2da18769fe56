---
# Written by `make docs` from the code.
- name: Make the rails ready for NCCL and UCX
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: gpu
    __stage_goal: provision
    __stage_entries:
      - name: gpu
        title: Make the rails ready for NCCL and UCX
        tasks: together
        plans_again: false
