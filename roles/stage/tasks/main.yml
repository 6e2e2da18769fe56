---
# The body of Linkup's other roles. They give it __stage_role, __stage_goal and __stage_entries.
- name: Run the role
  block:
    # Included, so that the tasks which run once do so on a host for which the user's `when` is true.
    - name: Choose the hosts
      ansible.builtin.include_tasks: role.yml
  always:
    - name: Release the lock
      ansible.builtin.import_tasks: unlock.yml
