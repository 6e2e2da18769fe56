---
- name: Read the result back with the distribution's own tools
  hosts: all
  gather_facts: false
  vars:
    pkeys:
      node01: ["0x8010", "0x8020", "0xffff"]
      node02: ["0x0010", "0x8020", "0xffff"]
    peer: "{{ '10.10.0.2' if inventory_hostname == 'node01' else '10.10.0.1' }}"
    report: "{{ (lookup('ansible.builtin.file', rdma_report_json) | from_json).hosts[inventory_hostname] }}"
  tasks:
    - name: Ask the card, the fabric, the network and a user's login
      ansible.builtin.shell:
        cmd: |
          set -e
          ibstat
          mstflint -d 0000:41:00.0 query
          sminfo
          ping -c 1 -W 20 -I ib0 {{ peer }}
          echo "memlock $(su tester -c 'ulimit -l')"
          smpquery -D pkeys 0
      register: seen
      changed_when: false

    - name: Hold the answers to the inventory
      ansible.builtin.assert:
        that:
          - "'State: Active' in seen.stdout"
          - "'Link layer: InfiniBand' in seen.stdout"
          - "'Firmware version: 20.39.1002' in seen.stdout"
          - seen.stdout is search('FW Version. +20.39.1002')
          - seen.stdout is search('sm guid 0x2c90300000011, .* SMINFO_MASTER')
          - "'memlock unlimited' in seen.stdout"
          - seen.stdout | regex_findall('0x(?!0000)[0-9a-f]{4}\\b') | sort == pkeys[inventory_hostname]
          - report.verdict == 'ok'
          - report.ports | map(attribute='proven') | list == [true]
        quiet: true
