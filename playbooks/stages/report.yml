---
- name: Unlock
  hosts: "{{ lookup('linkup.rdma.batches', 'unlock').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  become: true
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  tags: [always]
  tasks:
    - name: Release the lock
      linkup.rdma.lock:
        name: unlock

- name: Report
  hosts: "{{ lookup('linkup.rdma.batches', 'report').hosts }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: linkup.rdma.report
        tasks_from: show

    # Even a skipped task costs time on each host, and prints a line that scrolls the report away.
    - name: End here if all is well
      ansible.builtin.meta: end_play
      when: report_result.errors | length == 0

    - name: Fail the hosts with an error
      ansible.builtin.import_role:
        name: linkup.rdma.report
        tasks_from: fail
