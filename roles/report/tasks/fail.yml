---
- name: Fail the hosts with an error
  ansible.builtin.fail:
    msg: See the report above.
  when: inventory_hostname in report_result.failed_hosts
