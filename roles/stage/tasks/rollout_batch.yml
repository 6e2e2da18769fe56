---
- name: Update the canary records before batch {{ __stage_batch }}
  linkup.rdma.stage:
    name: "{{ __stage_entry.name }}-marks"

- name: Change, activate and prove batch {{ __stage_batch }}
  linkup.rdma.stage:
    name: "{{ __stage_entry.name }}"

- name: Plan the next batch
  ansible.builtin.import_tasks: plan.yml

- name: Prove the canaries across the fabric
  ansible.builtin.include_tasks: canary.yml
  when: lookup('linkup.rdma.batches', 'canary-peers', show='count') | int > 0
