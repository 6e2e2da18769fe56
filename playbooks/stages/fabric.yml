---
- name: Subnet managers, standbys first
  hosts: "{{ lookup('linkup.rdma.batches', 'opensm').hosts }}"
  serial: 1
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [fabric]
  tasks:
    - name: Subnet manager
      ansible.builtin.import_role:
        name: linkup.rdma.opensm
        tasks_from: work

- name: Standbys whose master has failed
  hosts: "{{ lookup('linkup.rdma.batches', 'opensm-restore').hosts }}"
  serial: 1
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [fabric]
  tasks:
    - name: Restore the previous files
      linkup.rdma.stage:
        name: opensm-restore
