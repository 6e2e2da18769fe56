---
# Written by `make docs` from the code.
- name: Configure the RoCE rails and their QoS
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: roce
    __stage_goal: provision
    __stage_entries:
      - name: roce
        title: Configure the RoCE rails and their QoS
        tasks: together
        plans_again: true
