---
argument_specs:
  main:
    short_description: Take hosts into their next kernel, in proven batches
    description:
      - Reboots each host whose next kernel is not the running one, unless that kernel would lose its cards.
      - Takes the canary and C(rdma_activation_) variables of the role C(linkup.rdma.firmware), whatever
        C(rdma_activation) says.
    options: {}
