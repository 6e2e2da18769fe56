---
- name: Pair the ports
  ansible.builtin.import_tasks: plan.yml

- name: Test the ports with their peers
  ansible.builtin.include_tasks: round.yml
  vars:
    __stage_round: 1
  when: lookup('linkup.rdma.batches', 'offer-1', show='count') | int > 0

- name: Try the ports that failed with other peers
  ansible.builtin.include_tasks: round.yml
  vars:
    __stage_round: 2
  when: lookup('linkup.rdma.batches', 'offer-2', show='count') | int > 0

- name: Try them a last time
  ansible.builtin.include_tasks: round.yml
  vars:
    __stage_round: 3
  when: lookup('linkup.rdma.batches', 'offer-3', show='count') | int > 0

- name: Record the proven ports
  linkup.rdma.stage:
    name: record
