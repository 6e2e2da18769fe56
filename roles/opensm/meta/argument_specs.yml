---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Set up the subnet managers, standbys first
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - Apply it to the members of the partitions too, not only to the group subnet_managers, since their port GUIDs
        come from their surveys.
      - It makes its own batches. Give its play all of the hosts, and no C(serial).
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
      rdma_default_partition:
        description:
          - 'Every port''s membership of the default partition: limited keeps the partitions apart, and full lets
            all ports talk. Required as soon as there are partitions.'
          - 'Takes: limited or full. Default: not set.'
        type: raw
      rdma_port_guids:
        description:
          - 'This host''s port GUIDs, so that it can be a member before Linkup has seen it. For a partition with
            ports, write them under their names in rdma_ports, as in {rails: [GUID, GUID]}.'
          - 'Takes: list of (text, or mapping). Default: not set.'
        type: raw
      rdma_known_guids_file:
        description:
          - 'Where the controller keeps each host''s last known port GUIDs. Default: .linkup/port-guids.json beside
            the inventory.'
          - 'Takes: path. Default: not set.'
        type: raw
      rdma_sm_priority:
        description:
          - 'For a host of subnet_managers: 0 to 15. The SM with the highest priority becomes master. Default: 15
            for the group''s first host by name, 14 for the next, and so on.'
          - 'Takes: whole number from 0 to 15. Default: not set.'
        type: raw
      rdma_sm_options:
        description:
          - Any options of opensm.conf, by name.
          - 'Takes: mapping. Default: not set.'
        type: raw
      rdma_sm_ports:
        description:
          - 'The ports that opensm may use, each written as a name or a match of rdma_ports. Default: those of rdma_ports,
            or else all. Never one with state: unused or rdma: false.'
          - 'Takes: list of (mapping with the keys pci, psid, guid, model, device, port, name, or text). Default:
            not set.'
        type: raw
      rdma_sm_subnet_prefixes:
        description:
          - 'Sets or changes fabrics'' subnet prefixes. Default: a live fabric keeps its prefix, and a new one gets
            the lowest that is free.'
          - 'Takes: list of mappings with the keys ports, prefix. Default: not set.'
        type: raw
      rdma_sm_adopt:
        description:
          - Replace an opensm.conf or partitions.conf that Linkup did not write. A copy is kept beside it. Refused
            while that opensm.conf sets an option that rdma_sm_options lacks.
          - 'Takes: true or false. Default: false.'
        type: raw
      rdma_sm_foreign_master:
        description:
          - Whether opensm is started or changed where the master SM is a switch, UFM or another host. With allow,
            the higher priority takes the fabric, and a standby outside the inventory is only a warning.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_sm_inbox_on_ndr:
        description:
          - Whether the distribution's opensm is started on an NDR or XDR link, where it is reported to lose all
            but small packets. NVIDIA's opensm needs no such permission.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_sm_timeout:
        description:
          - How many seconds opensm may take to come up, and to set the P_Keys of one more port.
          - 'Takes: whole number from 1 to 3600. Default: 30.'
        type: raw
