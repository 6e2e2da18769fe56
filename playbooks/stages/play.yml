---
# The play of every stage. The playbooks import it once for each, with the stage in __stage_entry.
# The defaults are for a syntax check of this file alone.
- name: "{{ __stage_entry.title | default('Stage') }}"
  hosts: "{{ lookup('linkup.rdma.batches', __stage_entry.name | default('')) }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  # A host that fails or is unreachable stays in the run: the plan gives it no more work, and the report fails it.
  # Ansible would drop it, and end the run with no report once all hosts of one play had failed.
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tasks:
    # Not import_role, which adds a hidden task on every host.
    - name: Run the stage
      ansible.builtin.import_tasks: ../../roles/stage/tasks/{{ __stage_entry.tasks | default('plan') }}.yml
      # For a tag that is a template, which ansible-core 2.16 does not render on a play.
      tags: ["{{ __stage_tags | default([]) }}"]
