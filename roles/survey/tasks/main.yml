---
# Included, so that the tasks which run once do so on a host for which the user's `when` holds.
- name: Choose the hosts
  ansible.builtin.include_tasks: run.yml
  register: __survey_entered
  # Or a `when` that fails on every host would pass for one that is false.
  ignore_errors: false
