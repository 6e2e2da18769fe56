---
# Included, so that the tasks which run once do so on a host for which the user's `when` is true.
- name: Choose the hosts
  ansible.builtin.include_tasks: run.yml
