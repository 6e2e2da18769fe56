---
- name: Report
  linkup.rdma.report:
  run_once: true # noqa: run-once[task]
  register: report_result
