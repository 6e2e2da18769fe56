---
- name: Fail the hosts with an error
  ansible.builtin.fail:
    msg: "{{ report_result.errors[inventory_hostname] }}"
  when: inventory_hostname in report_result.errors
