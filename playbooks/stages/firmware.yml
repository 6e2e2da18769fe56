---
- name: Firmware
  hosts: "{{ lookup('linkup.rdma.batches', 'firmware', 'firmware-helpers').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [firmware]
  tasks:
    - name: Firmware
      ansible.builtin.import_role:
        name: linkup.rdma.firmware
        tasks_from: work
