---
- name: Upgrade node02, badly
  hosts: node02
  gather_facts: false
  tasks:
    - name: Offer it the next kernel
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.guests.next_kernel, "{{ ansible_ssh_private_key_file | dirname }}"]
      delegate_to: localhost
      changed_when: true

    - name: Install that kernel, and take the card's module out of it
      ansible.builtin.shell:
        cmd: |
          set -e
          DEBIAN_FRONTEND=noninteractive apt-get install --yes "linux-image-6.12-$(dpkg --print-architecture)"
          cd /lib/modules
          rm 6.12*/kernel/drivers/infiniband/hw/mlx5/mlx5_ib.ko
          depmod 6.12*
      changed_when: true
