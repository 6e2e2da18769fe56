---
- name: Check the inventory
  linkup.rdma.start:
    goal: "{{ __stage_goal }}"
    role: "{{ __stage_role | default('') }}"
    caller: "{{ __stage_caller | default('role') }}"
  # An invalid inventory stops the run, even in a play that lets hosts fail.
  ignore_errors: false
