---
- name: Stop the scenario's rack
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the guests
      ansible.builtin.command: >-
        {{ ansible_playbook_python | quote }} -m lab down --name molecule-{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}
      changed_when: true

    - name: Forget their inventory
      ansible.builtin.file:
        path: "{{ molecule_ephemeral_directory }}/inventory/rack.yml"
        state: absent
