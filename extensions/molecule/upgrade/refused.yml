---
- name: See that Linkup keeps node02 out of the broken kernel
  hosts: node02
  gather_facts: false
  vars:
    boot: cat /proc/sys/kernel/osrelease /proc/sys/kernel/random/boot_id
  tasks:
    - name: Note which boot this is
      ansible.builtin.command: "{{ boot }}"
      register: before
      changed_when: false

    - name: Run a playbook that must fail
      ansible.builtin.include_tasks: tasks/must_fail.yml
      loop:
        - {playbook: validate, says: at the next boot}
        - {playbook: reboot, says: not rebooted}

    - name: See that it is still that boot of 6.1
      ansible.builtin.command: "{{ boot }}"
      register: after
      changed_when: false
      failed_when: after.stdout != before.stdout or not after.stdout.startswith('6.1.')
