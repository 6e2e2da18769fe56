---
- name: Reboot
  hosts: "{{ lookup('linkup.rdma.batches', 'reboot', 'reboot-helpers').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [reboot]
  tasks:
    - name: Reboot
      ansible.builtin.import_role:
        name: linkup.rdma.reboot
        tasks_from: work
