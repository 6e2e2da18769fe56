---
- name: Get the ports ready to stream
  linkup.rdma.stage:
    name: speed

- name: Plan the first round
  ansible.builtin.import_tasks: plan.yml

- name: Stream in rounds
  ansible.builtin.include_tasks: speed_round.yml
  when: lookup('linkup.rdma.batches', 'speed-connect', show='count') | int > 0

- name: End the streams
  linkup.rdma.stage:
    name: speed-close
