---
- name: Survey the hosts
  linkup.rdma.survey:
    role: "{{ __stage_role | default('') }}"

- name: Plan
  ansible.builtin.import_tasks: plan.yml
