---
- name: Prove
  hosts: "{{ lookup('linkup.rdma.batches', 'prove').hosts }}"
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [prove]
  tasks:
    - name: Prove
      ansible.builtin.import_role:
        name: linkup.rdma.prove
        tasks_from: work
