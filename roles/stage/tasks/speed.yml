---
# In a role all hosts get here, also at the other levels.
- name: Run the fabric test
  ansible.builtin.include_tasks: speed_test.yml
  when: lookup('linkup.rdma.batches', 'speed', show='count') | int > 0
