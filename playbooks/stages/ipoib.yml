---
- name: IPoIB
  hosts: "{{ lookup('linkup.rdma.batches', 'ipoib').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [ipoib]
  tasks:
    - name: IPoIB
      ansible.builtin.import_role:
        name: linkup.rdma.ipoib
        tasks_from: work
