---
- name: Find what was refused or left undone
  linkup.rdma.verdict:
    role: "{{ report_role }}"
  run_once: true # noqa: run-once[task]
  register: report_verdict

- name: Fail those hosts
  ansible.builtin.fail:
    msg: "{{ report_verdict.errors[inventory_hostname] }}"
  when: inventory_hostname in report_verdict.errors
