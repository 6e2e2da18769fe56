---
- name: "{{ __stage_entry.title }}"
  linkup.rdma.stage:
    name: "{{ __stage_entry.name }}"
  when: __stage_hosts is not defined or inventory_hostname in __stage_hosts

- name: Plan again
  ansible.builtin.import_tasks: plan.yml
  when: __stage_entry.plans_again
