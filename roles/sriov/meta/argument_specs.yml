---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Make the virtual functions
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - Runs M(linkup.rdma.sriov) for the entries of O(rdma_ports) that have C(vfs), and has each host make its
        VFs again at boot. The role firmware raises the card's limit, and opensm sets the partitions.
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_vfs_in_use:
        description:
          - 'Whether virtual functions are taken from the guests, containers and processes that use them: for a
            new number of VFs, a reset, a reboot or a change of PFC.'
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
