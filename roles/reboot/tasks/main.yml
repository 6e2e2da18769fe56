---
# Written by `make docs` from the code.
- name: Reboot in batches, canaries first
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: reboot
    __stage_goal: reboot
    __stage_entries:
      - name: reboot
        title: Reboot in batches, canaries first
        tasks: rollout
        plans_again: true
