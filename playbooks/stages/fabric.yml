---
- name: Fabric
  hosts: "{{ lookup('linkup.rdma.batches', 'fabric').hosts }}"
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [fabric]
  tasks:
    - name: Fabric
      linkup.rdma.stage:
        name: fabric
