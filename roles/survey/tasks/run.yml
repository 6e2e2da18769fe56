---
- name: Check the inventory
  linkup.rdma.start:
    goal: "{{ survey_goal }}"
    role: "{{ survey_role }}"
  # A mistake here stops the run even in a play that lets hosts fail.
  ignore_errors: false

- name: Survey the hosts
  linkup.rdma.survey:
    role: "{{ survey_role }}"

- name: Plan
  linkup.rdma.plan:
  ignore_errors: false
