---
- name: Update the canary marks before batch {{ reboot_batch }}
  linkup.rdma.rollout:
    name: reboot-marks

- name: Drain, reboot and prove batch {{ reboot_batch }}
  linkup.rdma.rollout:
    name: reboot

- name: Plan what may follow batch {{ reboot_batch }}
  linkup.rdma.plan:
  ignore_errors: false

- name: Prove the canaries across the fabric
  ansible.builtin.include_role:
    name: linkup.rdma.prove
    tasks_from: canary
  when: lookup('linkup.rdma.batches', 'canary-peers').serial != [0]
