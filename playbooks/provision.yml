---
# Written by `make docs` from the code.
- name: Check the inventory
  ansible.builtin.import_playbook: stages/play.yml
  vars:
    __stage_entry:
      name: try-start
      title: Check the inventory
      tasks: try_start
    __stage_goal: provision
    __stage_tags: '{{ "always" if ansible_run_tags | intersect(__stage_all_tags.split()) else "linkup" }}'
    __stage_all_tags: reboot kernel drivers firmware fabric roce sriov ipoib gpu prove
- name: Check the inventory for each host (only after a condition or an error)
  ansible.builtin.import_playbook: stages/play.yml
  vars:
    __stage_entry:
      name: choose
      title: Check the inventory for each host (only after a condition or an error)
      tasks: choose
    __stage_goal: provision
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
- name: Fix the modules of the running and the next kernel
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - kernel
  vars:
    __stage_entry:
      name: kernel
      title: Fix the modules of the running and the next kernel
      tasks: together
      plans_again: true
- name: Install and load the drivers
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - drivers
  vars:
    __stage_entry:
      name: drivers
      title: Install and load the drivers
      tasks: together
      plans_again: true
- name: Have the cards check their new settings
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - firmware
  vars:
    __stage_entry:
      name: card-settings-check
      title: Have the cards check their new settings
      tasks: together
      plans_again: true
- name: Update firmware and port modes, canaries first
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - firmware
  vars:
    __stage_entry:
      name: firmware
      title: Update firmware and port modes, canaries first
      tasks: rollout
      plans_again: true
- name: Set up the subnet managers, standbys first
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - fabric
  vars:
    __stage_entry:
      name: opensm
      title: Set up the subnet managers, standbys first
      tasks: batches
      plans_again: true
- name: Roll back standbys (only after a failure)
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - fabric
  vars:
    __stage_entry:
      name: opensm-restore
      title: Roll back standbys (only after a failure)
      tasks: batches
      plans_again: false
- name: Configure the RoCE rails and their QoS
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - roce
  vars:
    __stage_entry:
      name: roce
      title: Configure the RoCE rails and their QoS
      tasks: together
      plans_again: true
- name: Make the virtual functions
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - sriov
  vars:
    __stage_entry:
      name: sriov
      title: Make the virtual functions
      tasks: together
      plans_again: true
- name: Configure the IPoIB interfaces
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - ipoib
  vars:
    __stage_entry:
      name: ipoib
      title: Configure the IPoIB interfaces
      tasks: together
      plans_again: false
- name: Make the rails ready for NCCL and UCX
  ansible.builtin.import_playbook: stages/play.yml
  tags:
    - gpu
  vars:
    __stage_entry:
      name: gpu
      title: Make the rails ready for NCCL and UCX
      tasks: together
      plans_again: false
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
