---
- name: Give each rail a subnet of its own
  hosts: node01
  gather_facts: false
  tasks:
    - name: Rewrite the inventory
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.guests.rails, route, "{{ rdma_report_json | dirname }}"]
      delegate_to: localhost
      changed_when: true

    - name: Hand it to Molecule
      ansible.builtin.copy:
        src: "{{ rdma_report_json | dirname }}/inventory.yml"
        dest: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/inventory/rack.yml"
        mode: "0600"
      delegate_to: localhost
