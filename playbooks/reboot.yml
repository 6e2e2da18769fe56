---
- name: Check the inventory, survey the hosts and plan
  ansible.builtin.import_playbook: stages/survey.yml
  vars:
    survey_goal: reboot

- name: Reboot in proven batches
  ansible.builtin.import_playbook: stages/reboot.yml

- name: Prove each port
  ansible.builtin.import_playbook: stages/prove.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
