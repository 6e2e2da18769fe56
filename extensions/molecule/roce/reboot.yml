---
- name: Reboot node01. The switch is in node02.
  hosts: node01
  gather_facts: false
  tasks:
    - name: Reboot it behind Linkup's back
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.guests.rails, reboot, "{{ rdma_report_json | dirname }}"]
      delegate_to: localhost
      changed_when: true

- name: Validate the rack
  ansible.builtin.import_playbook: linkup.rdma.validate
