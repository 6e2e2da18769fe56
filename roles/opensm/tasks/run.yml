---
- name: Survey and plan
  ansible.builtin.import_role:
    name: linkup.rdma.survey
    tasks_from: run
  vars:
    survey_role: opensm

- name: Lock the hosts, if there is work
  ansible.builtin.include_role:
    name: linkup.rdma.survey
    tasks_from: lock
  when: lookup('linkup.rdma.batches', 'lock-first').serial != [0]

# One task changes all its hosts at once, so each turn is a task of its own.
- name: Change the managers in turn, standbys first
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ lookup('linkup.rdma.batches', 'opensm').hosts }}"
  loop_control:
    loop_var: opensm_turn

- name: Undo the standbys' change if the master has failed
  linkup.rdma.stage:
    name: opensm-restore

- name: Fail the hosts where the work is not done
  ansible.builtin.import_role:
    name: linkup.rdma.report
    tasks_from: verdict
  vars:
    report_role: opensm
