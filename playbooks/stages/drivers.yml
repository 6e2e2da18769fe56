---
- name: Drivers
  hosts: "{{ lookup('linkup.rdma.batches', 'drivers').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [drivers]
  tasks:
    - name: Drivers
      ansible.builtin.import_role:
        name: linkup.rdma.drivers
        tasks_from: work
