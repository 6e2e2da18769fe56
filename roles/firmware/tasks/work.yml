---
# The plan hands out the steps of one batch at a time, so no play can take a host before its canary is proven.
- name: Roll out, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ range(1, 1 + lookup('linkup.rdma.batches', 'firmware').serial | length) | list }}"
  loop_control:
    loop_var: firmware_batch
