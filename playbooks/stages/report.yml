---
- name: Report
  hosts: all
  gather_facts: false
  tags: [always]
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: linkup.rdma.report
        rolespec_validate: false
