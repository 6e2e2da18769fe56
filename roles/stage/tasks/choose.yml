---
# Included, so that the start runs on a host for which the user's `when` is true, and learns for which others it is.
- name: Choose the hosts
  ansible.builtin.include_tasks: start.yml
  vars:
    __stage_caller: playbook
  register: __stage_entered
  # Or a `when` that fails on every host would look like one that is false.
  ignore_errors: false
