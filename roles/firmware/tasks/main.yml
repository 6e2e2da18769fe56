---
# Written by `make docs` from the code.
- name: Update firmware and port modes, canaries first
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: firmware
    __stage_goal: provision
    __stage_entries:
      - name: firmware
        title: Update firmware and port modes, canaries first
        tasks: rollout
        plans_again: true
