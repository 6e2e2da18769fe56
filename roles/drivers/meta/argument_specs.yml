---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Install and load the drivers
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_cards:
        description:
          - 'Only for an image being built: the card models that it must serve. Linkup then installs and configures,
            and starts, loads, burns and probes nothing.'
          - 'Takes: list of texts. Default: not set.'
        type: raw
      rdma_device_names:
        description:
          - 'What RDMA devices are called from the next boot: keep for the names that the host has, kernel for names
            such as mlx5_0, or persistent for rdma-core''s names by slot, such as ibp65s0.'
          - 'Takes: keep, kernel or persistent. Default: keep.'
        type: raw
      rdma_driver:
        description:
          - 'The RDMA stack: inbox for the distribution''s, or a version of NVIDIA''s DOCA-OFED. A change reboots
            the host, canaries first. Unset, the host keeps the stack that it has.'
          - 'Takes: mapping with the keys doca, repository, key, key_file, package, or text. Default: not set.'
        type: raw
