---
- name: Kernel modules
  hosts: "{{ lookup('linkup.rdma.batches', 'kernel').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [kernel]
  tasks:
    - name: Kernel modules
      ansible.builtin.import_role:
        name: linkup.rdma.kernel
        tasks_from: work
