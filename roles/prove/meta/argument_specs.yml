---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Prove each port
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
      rdma_probe_level:
        description:
          - How much to prove. By default each port is tested on loopback, and then across the fabric if the run
            has a peer for it; provision does the second test only for ports that changed. quick tests only loopback.
            bandwidth and soak also stream data. peer requires the test across the fabric for every port. fabric
            is peer, and then all ports stream across the fabric at once, to find slow ports and uplinks.
          - 'Takes: quick, bandwidth, soak, peer or fabric. Default: not set.'
        type: raw
      rdma_probe_duration:
        description:
          - 'Seconds to stream for. Default: 2 for bandwidth and for each round of fabric, 60 for soak.'
          - 'Takes: whole number from 1 to 86400. Default: not set.'
        type: raw
      rdma_probe_wait:
        description:
          - Seconds to wait for ports to become ACTIVE after a change in the cluster.
          - 'Takes: whole number from 0 to 3600. Default: 60.'
        type: raw
      rdma_probe_timeout:
        description:
          - Seconds after which a port's probe is ended and reported as hung.
          - 'Takes: whole number from 1 to 600. Default: 20.'
        type: raw
      rdma_probe_user:
        description:
          - 'The user that the probe runs as. Default: nobody. root hides memlock and permission faults.'
          - 'Takes: text. Default: not set.'
        type: raw
      rdma_probe_oversubscription:
        description:
          - 'For rdma_probe_level: fabric. By design, how many times more bandwidth the hosts of a leaf switch have
            than its uplinks: 1 for a non-blocking fabric. The test then also fails if all uplinks are slower than
            that allows. If it is not set, each leaf is only compared with the others.'
          - 'Takes: number from 1 to 100. Default: not set.'
        type: raw
