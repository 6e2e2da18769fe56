---
- name: Burn, set port modes, activate and prove batch {{ firmware_batch }}
  linkup.rdma.rollout:
    name: firmware

- name: Plan what may follow batch {{ firmware_batch }}
  linkup.rdma.plan:
  ignore_errors: false
