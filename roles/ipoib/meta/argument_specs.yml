---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Configure the IPoIB interfaces
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - Runs M(linkup.rdma.ipoib) on the hosts whose interfaces differ from O(rdma_ipoib).
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_partitions:
        description:
          - The partitions, each with its P_Key and its members.
          - 'Takes: list of mappings with the keys name, pkey, full, limited, both, ports, ipoib, sl, index0, trusted.
            Default: not set.'
        type: raw
      rdma_ipoib:
        description:
          - 'This host''s IP interfaces on InfiniBand. Interfaces that Linkup made and that are no longer listed
            are deleted, and [] deletes all of them. Default: the interfaces stay as they are.'
          - 'Takes: list of (mapping with the keys address, partition, pkey, match, mtu, mode, or text). Default:
            not set.'
        type: raw
      rdma_ipoib_manager:
        description:
          - 'The network manager that keeps the IPoIB interfaces: networkd, networkmanager, wicked, ifcfg or ifupdown.
            auto takes the first of these that runs.'
          - 'Takes: text. Default: auto.'
        type: raw
      rdma_ipoib_adopt:
        description:
          - Take over an IPoIB interface that something else has configured.
          - 'Takes: true or false. Default: false.'
        type: raw
      rdma_ipoib_timeout:
        description:
          - How many seconds IPoIB interfaces may take to come up.
          - 'Takes: whole number from 1 to 3600. Default: 30.'
        type: raw
