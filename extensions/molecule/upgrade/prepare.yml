---
- name: Provision the rack on its first kernel
  ansible.builtin.import_playbook: linkup.rdma.provision
