---
- name: Survey and plan
  ansible.builtin.import_role:
    name: linkup.rdma.survey
    tasks_from: run
  vars:
    survey_role: firmware

- name: Lock the hosts, if there is work
  ansible.builtin.include_role:
    name: linkup.rdma.survey
    tasks_from: lock
  when: lookup('linkup.rdma.batches', 'lock-first').serial != [0]

- name: Do the planned work
  ansible.builtin.import_tasks: work.yml

- name: Fail the hosts where the work is not done
  ansible.builtin.import_role:
    name: linkup.rdma.report
    tasks_from: verdict
  vars:
    report_role: firmware
