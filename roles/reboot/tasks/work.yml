---
# The plan hands out the steps of one batch at a time, so no play can take a host before its canary is proven.
# The first batch may only probe hosts that a later one changes. The lookup counts a host once, so it is asked after.
- name: Roll out the first batch
  ansible.builtin.import_tasks: batch.yml
  vars:
    reboot_batch: 1

- name: Roll out the rest, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ range(2, 2 + reboot_batches_left | int) | list }}"
  loop_control:
    loop_var: reboot_batch
  vars:
    reboot_batches_left: "{{ lookup('linkup.rdma.batches', 'reboot').serial | select | list | length }}"
  when: not ansible_check_mode

# A proof that a turn has made possible takes a batch that the loop above could not count.
- name: Roll out the batches that were put off
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ lookup('linkup.rdma.batches', 'reboot').serial | select | list }}"
  loop_control:
    loop_var: reboot_batch_size
  vars:
    reboot_batch: (put off)
  when: not ansible_check_mode

- name: Update the canary marks after the last batch
  linkup.rdma.rollout:
    name: reboot-marks
