---
- name: Find peers for the canaries
  linkup.rdma.rollout:
    name: canary-peers

- name: Pair the canaries' ports
  linkup.rdma.plan:
  ignore_errors: false

- name: Cross the fabric from the canaries
  ansible.builtin.include_tasks: round.yml
  vars:
    prove_round: canary-1
  when: lookup('linkup.rdma.batches', 'offer-canary-1').serial != [0]

- name: Try the canaries' ports that failed with other peers
  ansible.builtin.include_tasks: round.yml
  vars:
    prove_round: canary-2
  when: lookup('linkup.rdma.batches', 'offer-canary-2').serial != [0]

- name: Resume the canaries that have passed
  linkup.rdma.rollout:
    name: canary-end

- name: Plan what may follow the canaries
  linkup.rdma.plan:
  ignore_errors: false
