---
- name: Pair the ports
  linkup.rdma.plan:
  ignore_errors: false

- name: Cross the fabric
  ansible.builtin.include_tasks: round.yml
  vars:
    prove_round: 1
  when: lookup('linkup.rdma.batches', 'offer-1').serial != [0]

- name: Try the ports that failed with other partners
  ansible.builtin.include_tasks: round.yml
  vars:
    prove_round: 2
  when: lookup('linkup.rdma.batches', 'offer-2').serial != [0]

- name: Try them a last time
  ansible.builtin.include_tasks: round.yml
  vars:
    prove_round: 3
  when: lookup('linkup.rdma.batches', 'offer-3').serial != [0]

- name: Record the proven ports
  linkup.rdma.stage:
    name: record
