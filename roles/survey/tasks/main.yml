---
# Included, so that the tasks which run once do so on a host for which the user's `when` is true.
- name: Choose the hosts
  ansible.builtin.include_tasks: run.yml
  vars:
    __stage_goal: "{{ survey_goal }}" # noqa: var-naming[no-role-prefix]
    __stage_role: "{{ survey_role }}" # noqa: var-naming[no-role-prefix]
  register: __stage_entered # noqa: var-naming[no-role-prefix]
