---
# Written by `make docs` from the code.
- name: Prove each port
  ansible.builtin.import_role:
    name: linkup.rdma.stage
  vars:
    __stage_role: prove
    __stage_goal: provision
    __stage_entries:
      - name: prove
        title: Prove each port
        tasks: together
        plans_again: false
      - name: peers
        title: Prove the ports across the fabric, and record them
        tasks: peers
        plans_again: true
      - name: speed
        title: Test the speed of the whole fabric
        tasks: speed
        plans_again: true
      - name: cables
        title: Read the cables of bad links
        tasks: together
        plans_again: false
