---
- name: Find peers for the canaries
  linkup.rdma.stage:
    name: canary-peers

- name: Pair the canaries' ports
  ansible.builtin.import_tasks: plan.yml

- name: Test the canaries' ports with their peers
  ansible.builtin.include_tasks: round.yml
  vars:
    __stage_round: canary-1
  when: lookup('linkup.rdma.batches', 'offer-canary-1', show='count') | int > 0

- name: Try the canaries' ports that failed with other peers
  ansible.builtin.include_tasks: round.yml
  vars:
    __stage_round: canary-2
  when: lookup('linkup.rdma.batches', 'offer-canary-2', show='count') | int > 0

- name: Resume the canaries that have passed
  linkup.rdma.stage:
    name: canary-end

- name: Plan what may follow the canaries
  ansible.builtin.import_tasks: plan.yml
