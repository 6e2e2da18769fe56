---
- name: Read the report and the switch's capture
  hosts: node01
  gather_facts: false
  vars:
    report: "{{ (lookup('ansible.builtin.file', rdma_report_json) | from_json).hosts }}"
  tasks:
    - name: See that all four rails are proven across the fabric
      ansible.builtin.assert:
        that: report.values() | map(attribute='ports') | flatten | map(attribute='proof') | list == ['fabric'] * 4

    - name: See each rail's traffic on its own cable, with DSCP 26, from the probe and from rping
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.guests.rails, check, "{{ rdma_report_json | dirname }}"]
      delegate_to: localhost
      register: capture
      changed_when: false

    - name: Show the packets
      ansible.builtin.debug:
        var: capture.stdout_lines
