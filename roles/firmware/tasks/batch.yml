---
- name: Update the canary marks before batch {{ firmware_batch }}
  linkup.rdma.rollout:
    name: firmware-marks

- name: Burn, set port modes, activate and prove batch {{ firmware_batch }}
  linkup.rdma.rollout:
    name: firmware

- name: Plan what may follow batch {{ firmware_batch }}
  linkup.rdma.plan:
  ignore_errors: false

- name: Prove the canaries across the fabric
  ansible.builtin.include_role:
    name: linkup.rdma.prove
    tasks_from: canary
  when: lookup('linkup.rdma.batches', 'canary-peers').serial != [0]
