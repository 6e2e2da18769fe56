---
- name: Retire, the master SM last
  hosts: "{{ lookup('linkup.rdma.batches', 'retire').hosts }}"
  serial: "{{ lookup('linkup.rdma.batches', 'retire').serial }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tasks:
    - name: Hand over opensm, and remove what Linkup configured
      linkup.rdma.stage:
        name: retire
