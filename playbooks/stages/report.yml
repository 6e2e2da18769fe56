---
- name: Report
  hosts: "{{ lookup('linkup.rdma.batches', 'report') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tags: [always]
  tasks:
    - name: Report
      ansible.builtin.import_tasks: ../../roles/report/tasks/show.yml

    # Even a skipped task costs time on each host, and prints a line that scrolls the report away.
    - name: End here if all is well
      ansible.builtin.meta: end_play
      when: report_result.errors | length == 0

    - name: Fail the hosts with an error
      ansible.builtin.import_tasks: ../../roles/report/tasks/fail.yml
