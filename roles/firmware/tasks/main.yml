---
# Written by `make docs` from the code.
- name: Have the cards check their new settings
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: firmware
    __stage_goal: provision
    __stage_entries:
      - name: card-settings-check
        title: Have the cards check their new settings
        tasks: together
        plans_again: true
      - name: firmware
        title: Update firmware and port modes, canaries first
        tasks: rollout
        plans_again: true
