---
# Up to the report, every play ignores failed and unreachable hosts. The plan gives them no more work, and the report
# names and fails them; Ansible would drop them, and end the run with no report once a whole batch had failed.
- name: Survey
  hosts: all
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Survey
      ansible.builtin.import_role:
        name: linkup.rdma.survey
        rolespec_validate: false
