---
- name: Read the result back with the distribution's own tools
  hosts: node02
  gather_facts: false
  vars:
    report: "{{ lookup('file', rdma_report_json) | from_json }}"
  tasks:
    - name: Ask the kernel, the card and the network
      ansible.builtin.shell:
        cmd: |
          set -e
          uname -r
          cat /proc/cmdline
          ibstat
          ping -c 1 -W 20 -I ib0 10.10.0.1
      register: seen
      changed_when: false

    - name: See that node02 is proven on the 6.12 that GRUB chose
      ansible.builtin.assert:
        that:
          - seen.stdout.startswith('6.12.')
          # Only GRUB puts this on the command line.
          - "'BOOT_IMAGE=/boot/vmlinuz-6.12.' in seen.stdout"
          - "'State: Active' in seen.stdout"
          - report.hosts.node02.verdict != 'failed'
          - report.hosts.node02.ports | map(attribute='proven') | list == [true]
        quiet: true
