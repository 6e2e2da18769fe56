---
- name: Reboot, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ range(1, 1 + lookup('linkup.rdma.batches', 'reboot').serial | length) | list }}"
  loop_control:
    loop_var: reboot_batch
