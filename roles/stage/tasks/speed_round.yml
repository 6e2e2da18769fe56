---
- name: Connect the pairs
  linkup.rdma.stage:
    name: speed-connect

- name: Measure the latency
  linkup.rdma.stage:
    name: speed-ping

- name: Start the streams
  linkup.rdma.stage:
    name: speed-start

# The streams go on until the next round. So each host reports a time in which all were running.
- name: Let all ports stream at once
  ansible.builtin.pause:
    seconds: "{{ [rdma_probe_duration | default(2, true) | int, 300] | min }}"

- name: Read the speeds
  linkup.rdma.stage:
    name: speed-read

- name: Plan the next round
  ansible.builtin.import_tasks: plan.yml

# The plan ends this after twelve rounds at most.
- name: Take the next round
  ansible.builtin.include_tasks: speed_round.yml
  when: lookup('linkup.rdma.batches', 'speed-connect', show='count') | int > 0
