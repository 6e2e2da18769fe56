---
- name: Check the inventory, survey the hosts and plan
  ansible.builtin.import_playbook: stages/survey.yml

- name: Mend the modules of the running and the next kernel
  ansible.builtin.import_playbook: stages/kernel.yml

- name: Install and load the drivers
  ansible.builtin.import_playbook: stages/drivers.yml

- name: Burn firmware, set port modes and activate both
  ansible.builtin.import_playbook: stages/firmware.yml

- name: Deploy subnet managers and partitions
  ansible.builtin.import_playbook: stages/fabric.yml

- name: Configure IPoIB
  ansible.builtin.import_playbook: stages/ipoib.yml

- name: Prove each port
  ansible.builtin.import_playbook: stages/prove.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
