---
- name: Plan the remaining work
  linkup.rdma.plan:
  # No host may go on with an old plan.
  ignore_errors: false
