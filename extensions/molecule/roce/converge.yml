---
- name: Provision the rack
  ansible.builtin.import_playbook: linkup.rdma.provision
