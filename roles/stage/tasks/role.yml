---
- name: Check the inventory
  ansible.builtin.import_tasks: start.yml

- name: Survey and plan
  ansible.builtin.import_tasks: survey.yml

- name: Lock the hosts, if there is work
  ansible.builtin.include_tasks: lock.yml
  when: lookup('linkup.rdma.batches', 'lock', show='count') | int > 0

- name: Do the planned work
  ansible.builtin.include_tasks: "{{ __stage_entry.tasks }}.yml"
  loop: "{{ __stage_entries }}"
  loop_control:
    loop_var: __stage_entry
    label: "{{ __stage_entry.name }}"

- name: Find the hosts where the work is not done
  linkup.rdma.verdict:
    role: "{{ __stage_role }}"
  run_once: true # noqa: run-once[task]
  register: __stage_verdict

- name: Fail those hosts
  ansible.builtin.fail:
    msg: "{{ __stage_verdict.errors[inventory_hostname] }}"
  when: inventory_hostname in __stage_verdict.errors
