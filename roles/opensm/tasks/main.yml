---
# Written by `make docs` from the code.
- name: Set up the subnet managers, standbys first
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: opensm
    __stage_goal: provision
    __stage_entries:
      - name: opensm
        title: Set up the subnet managers, standbys first
        tasks: batches
        plans_again: true
      - name: opensm-restore
        title: Roll back standbys (only after a failure)
        tasks: batches
        plans_again: false
