---
argument_specs:
  main:
    short_description: Give InfiniBand ports and partitions their IP interfaces
    description:
      - Runs M(linkup.rdma.ipoib) on the hosts whose interfaces differ from O(rdma_ipoib).
    options:
      rdma_ipoib:
        description:
          - The interfaces, each with C(address) and any of C(partition), C(pkey), C(match), C(mtu), C(mode).
          - An empty list removes those that Linkup made. If it is not set, they stay as they are.
        type: raw
      rdma_ipoib_manager:
        description: Which network manager keeps them. By default, the one that runs.
        type: str
      rdma_ipoib_adopt:
        description: Take over an interface that something else has configured. The default is not to.
        type: raw
      rdma_ipoib_timeout:
        description: Seconds that the interfaces may take to come up. The default is 30.
        type: raw
      rdma_ports:
        description: The ports to choose from. By default, all.
        type: raw
      rdma_partitions:
        description: The partitions that entries may name.
        type: raw
