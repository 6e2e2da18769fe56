---
- name: Run linkup.rdma.{{ item.playbook }}
  ansible.builtin.command:
    argv:
      - ansible-playbook
      - --inventory={{ inventory_file }}
      - --limit={{ inventory_hostname }}
      - linkup.rdma.{{ item.playbook }}
  delegate_to: localhost
  register: run
  changed_when: false
  failed_when: run.rc != 2

- name: See that the missing module is the one cause named by {{ item.playbook }}
  vars:
    report: "{{ lookup('file', rdma_report_json) | from_json }}"
    findings: "{{ report.hosts[inventory_hostname].findings }}"
  ansible.builtin.assert:
    that:
      - findings | map(attribute='code') | list == ['modules-missing-for-kernel']
      - findings[0].subject is search('6\.12')
      - "'mlx5_ib' in findings[0].seen"
      - item.says in findings[0].seen
    fail_msg: "{{ run.stdout }}"
    quiet: true
