---
- name: Mend the modules of the running and the next kernel
  linkup.rdma.stage:
    name: kernel

- name: Plan again, with the modules that are now there
  linkup.rdma.plan:
  ignore_errors: false
