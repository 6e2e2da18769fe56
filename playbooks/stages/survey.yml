---
# Up to the report, every play ignores failed and unreachable hosts. The plan gives them no more work, and the report
# names and fails them; Ansible would drop them, and end the run with no report once a whole batch had failed.
- name: Survey
  hosts: all
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __survey_in_playbook: true
    __survey_stage_tags: [kernel, drivers, firmware, fabric, ipoib, reboot, prove]
  tasks:
    - name: Survey
      ansible.builtin.import_role:
        name: linkup.rdma.survey
        rolespec_validate: false
      # Each stage's tag brings the survey along, and skipping a stage leaves it. A site's own tags do not start it.
      tags:
        - "{{ 'always' if ansible_run_tags | intersect(__survey_stage_tags) else 'linkup' }}"

- name: Lock
  hosts: "{{ lookup('linkup.rdma.batches', 'lock-first', 'lock').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Lock
      ansible.builtin.import_role:
        name: linkup.rdma.survey
        tasks_from: lock
