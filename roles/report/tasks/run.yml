---
- name: Show the report
  ansible.builtin.import_tasks: show.yml

- name: Act on the report
  ansible.builtin.import_tasks: fail.yml
