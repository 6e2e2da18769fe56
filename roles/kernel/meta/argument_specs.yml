---
argument_specs:
  main:
    short_description: Mend the cards' modules in the running and the next kernel
    description:
      - Runs M(linkup.rdma.kernel) on the hosts whose survey shows something to mend.
    options: {}
