---
- name: Fix the next kernel
  ansible.builtin.import_playbook: linkup.rdma.provision

- name: Reboot into it
  ansible.builtin.import_playbook: linkup.rdma.reboot
