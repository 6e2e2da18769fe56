---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Fix the modules of the running and the next kernel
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
