---
- name: Start the scenario's rack
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start two guests
      ansible.builtin.command: >-
        {{ ansible_playbook_python | quote }} -m lab up --name molecule-{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}
        {{ lookup('env', 'LAB_OPTIONS') }}
      register: lab
      changed_when: true

    - name: Hand their inventory to Molecule
      ansible.builtin.copy:
        src: "{{ lab.stdout_lines[-1] }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/rack.yml"
        mode: "0600"
