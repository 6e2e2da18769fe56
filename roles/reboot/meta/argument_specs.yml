---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Reboot in batches, canaries first
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - It makes its own batches. Give its play all of the hosts, and no C(serial).
    options:
      rdma_ports:
        description:
          - 'The ports that must work. Each entry has any of match, name, count, mode, min_rate, network, state:
            unused and rdma: false. Default: all with a link. A port that provision has proven must go on working
            until an entry says state: unused.'
          - 'Takes: list, each item: mapping with the keys below. Default: not set.'
        type: raw
