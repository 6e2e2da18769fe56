---
- name: Offer a connection
  linkup.rdma.stage:
    name: offer-{{ __stage_round }}

- name: Carry the offers to the partners
  ansible.builtin.import_tasks: plan.yml

- name: Answer the offers
  linkup.rdma.stage:
    name: answer-{{ __stage_round }}

- name: Carry the answers back
  ansible.builtin.import_tasks: plan.yml

- name: Move verified bytes across the fabric
  linkup.rdma.stage:
    name: exchange-{{ __stage_round }}

- name: Close the connections
  linkup.rdma.stage:
    name: close-{{ __stage_round }}

- name: Pair the ports that are still unproven
  ansible.builtin.import_tasks: plan.yml
