---
- name: Offer a connection
  linkup.rdma.stage:
    name: offer-{{ prove_round }}

- name: Carry the offers to the partners
  linkup.rdma.plan:
  ignore_errors: false

- name: Answer the offers
  linkup.rdma.stage:
    name: answer-{{ prove_round }}

- name: Carry the answers back
  linkup.rdma.plan:
  ignore_errors: false

- name: Move verified bytes across the fabric
  linkup.rdma.stage:
    name: exchange-{{ prove_round }}

- name: Close the connections
  linkup.rdma.stage:
    name: close-{{ prove_round }}

- name: Pair the ports that are still unproven
  linkup.rdma.plan:
  ignore_errors: false
