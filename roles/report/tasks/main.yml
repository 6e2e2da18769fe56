---
- name: Report
  linkup.rdma.report:
  run_once: true # noqa: run-once[task]
  register: report_result

- name: Fail the hosts with an error
  ansible.builtin.fail:
    msg: See the report above.
  when: inventory_hostname in report_result.failed_hosts
