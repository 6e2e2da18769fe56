---
- name: Check the inventory, survey the hosts and plan
  ansible.builtin.import_playbook: stages/survey.yml
  vars:
    survey_goal: retire

- name: Hand over opensm, and remove what Linkup configured
  ansible.builtin.import_playbook: stages/retire.yml

- name: Report
  ansible.builtin.import_playbook: stages/report.yml
