---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Make the rails ready for NCCL and UCX
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - Lists the rails for NCCL and UCX, and clears ACS if asked, now and at each boot.
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_roce_qos:
        description:
          - 'The traffic class of this host''s RoCE ports: lossless or lossy, or a mapping with mode. none stops
            applying it at boot. Default: the settings stay as they are.'
          - 'Takes: mapping with the keys mode, dscp, priority, cnp_dscp, cnp_priority, cable, or text. Default:
            not set.'
        type: raw
      rdma_gpu_acs:
        description:
          - clear turns ACS redirection off on the PCIe bridges between each rail and its GPUs, now and at each
            boot. It is refused where virtual functions or guests rely on ACS. report changes nothing, and ACS returns
            at the next boot. If it is not set, a host keeps its last choice, which at first is report.
          - 'Takes: report or clear. Default: not set.'
        type: raw
      rdma_gpu_partition:
        description:
          - The partition that NCCL and UCX use on InfiniBand rails, by name or P_Key. It is needed only where the
            rails are full members of several that could be meant.
          - 'Takes: text, or whole number. Default: not set.'
        type: raw
