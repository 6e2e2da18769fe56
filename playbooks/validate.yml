---
- name: Check the inventory and survey the hosts
  ansible.builtin.import_playbook: stages/survey.yml
  vars:
    survey_goal: validate

- name: Prove each port
  ansible.builtin.import_playbook: stages/prove.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
