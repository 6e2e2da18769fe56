---
argument_specs:
  main:
    short_description: Install and load the RDMA stack
    description:
      - Runs M(linkup.rdma.drivers) on the hosts whose survey shows that something is lacking.
    options:
      rdma_cards:
        description: Only for an image being built. The card models that it must serve.
        type: raw
      rdma_device_names:
        description: What RDMA devices are called from the next boot, as V(keep), V(kernel) or V(persistent).
        type: str
