---
# One task changes all its hosts at once, so each batch is a task of its own.
- name: Take one batch at a time
  ansible.builtin.include_tasks: together.yml
  loop: "{{ lookup('linkup.rdma.batches', __stage_entry.name, show='batches') }}"
  loop_control:
    loop_var: __stage_hosts
    label: "{{ __stage_hosts | first }}{{ ' and others' if __stage_hosts | length > 1 else '' }}"
