---
# Written by `make docs` from the code.
- name: Check the inventory
  ansible.builtin.import_playbook: stages/play.yml
  vars:
    __stage_entry:
      name: try-start
      title: Check the inventory
      tasks: try_start
    __stage_goal: validate
    __stage_tags: '{{ "always" if ansible_run_tags | intersect(__stage_all_tags.split()) else "linkup" }}'
    __stage_all_tags: reboot kernel drivers firmware fabric roce sriov ipoib gpu prove
- name: Check the inventory for each host (only after a condition or an error)
  ansible.builtin.import_playbook: stages/play.yml
  vars:
    __stage_entry:
      name: choose
      title: Check the inventory for each host (only after a condition or an error)
      tasks: choose
    __stage_goal: validate
    __stage_tags: '{{ "always" if ansible_run_tags | intersect(__stage_all_tags.split()) else "linkup" }}'
    __stage_all_tags: reboot kernel drivers firmware fabric roce sriov ipoib gpu prove
- name: Survey the hosts and plan
  ansible.builtin.import_playbook: stages/play.yml
  vars:
    __stage_entry:
      name: survey
      title: Survey the hosts and plan
      tasks: survey
    __stage_tags: '{{ "always" if ansible_run_tags | intersect(__stage_all_tags.split()) else "linkup" }}'
    __stage_all_tags: reboot kernel drivers firmware fabric roce sriov ipoib gpu prove
- name: Lock the hosts that will change
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - always
  vars:
    __stage_entry:
      name: lock
      title: Lock the hosts that will change
      tasks: lock
- name: Prove each port
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - prove
  vars:
    __stage_entry:
      name: prove
      title: Prove each port
      tasks: together
      plans_again: false
- name: Prove the ports across the fabric, and record them
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - prove
  vars:
    __stage_entry:
      name: peers
      title: Prove the ports across the fabric, and record them
      tasks: peers
      plans_again: true
- name: Test the speed of the whole fabric
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - prove
  vars:
    __stage_entry:
      name: speed
      title: Test the speed of the whole fabric
      tasks: speed
      plans_again: true
- name: Read the cables of bad links
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - prove
  vars:
    __stage_entry:
      name: cables
      title: Read the cables of bad links
      tasks: together
      plans_again: false
- name: Unlock the hosts
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - always
  vars:
    __stage_entry:
      name: unlock
      title: Unlock the hosts
      tasks: unlock
- name: Report
  ansible.builtin.import_playbook: stages/report.yml
