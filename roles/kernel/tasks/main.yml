---
# Included, so that the tasks which run once do so on a host for which the user's `when` holds.
- name: Run the role
  block:
    - name: Choose the hosts
      ansible.builtin.include_tasks: run.yml
  always:
    - name: Release the lock
      linkup.rdma.lock:
        name: unlock
