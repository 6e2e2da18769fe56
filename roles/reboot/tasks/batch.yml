---
- name: Drain, reboot, prove and resume batch {{ reboot_batch }}
  linkup.rdma.rollout:
    name: reboot

- name: Plan what may follow batch {{ reboot_batch }}
  linkup.rdma.plan:
  ignore_errors: false
