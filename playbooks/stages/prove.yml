---
- name: Prove
  hosts: "{{ lookup('linkup.rdma.batches', 'prove').hosts }}"
  strategy: ansible.builtin.linear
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

- name: Prove across the fabric
  hosts: "{{ lookup('linkup.rdma.batches', 'peers').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [prove]
  tasks:
    - name: Prove across the fabric
      ansible.builtin.import_role:
        name: linkup.rdma.prove
        tasks_from: peers
