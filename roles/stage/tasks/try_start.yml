---
# The usual start of a playbook, with no task on each host. If anything is unusual, it leaves the start to choose.yml.
- name: Check the inventory
  linkup.rdma.start:
    goal: "{{ __stage_goal }}"
    caller: playbook-first-try
