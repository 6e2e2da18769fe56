---
# The plan hands out the steps of one batch at a time, so no host is changed before its canary is proven.
# The first batch may only probe hosts that a later one changes. The lookup counts a host once, so it is asked after.
- name: Roll out the first batch
  ansible.builtin.import_tasks: rollout_batch.yml
  vars:
    __stage_batch: 1

- name: Roll out the other batches
  ansible.builtin.include_tasks: rollout_batch.yml
  loop: "{{ range(2, 2 + lookup('linkup.rdma.batches', __stage_entry.name, show='count') | int) | list }}"
  loop_control:
    loop_var: __stage_batch
  when: not ansible_check_mode

# A change can make a proof possible that needs a batch which the loop above could not count.
- name: Roll out the batches that were postponed
  ansible.builtin.include_tasks: rollout_batch.yml
  loop: "{{ range(lookup('linkup.rdma.batches', __stage_entry.name, show='count') | int) | list }}"
  loop_control:
    loop_var: __stage_postponed
  vars:
    __stage_batch: (postponed)
  when: not ansible_check_mode

- name: Update the canary records after the last batch
  linkup.rdma.stage:
    name: "{{ __stage_entry.name }}-marks"
