---
argument_specs:
  main:
    short_description: Run the subnet managers, with the inventory's partitions
    description:
      - Runs M(linkup.rdma.opensm) on the hosts of the group C(subnet_managers), one at a time, standbys first.
      - Apply it to the members of the partitions too, since their port GUIDs come from their surveys.
    options:
      rdma_partitions:
        description: The partitions, each with its key and its members.
        type: raw
      rdma_default_partition:
        description: V(limited) or V(full). Required as soon as there are partitions.
        type: raw
      rdma_port_guids:
        description: This host's port GUIDs, so that it can be a member before Linkup has seen it.
        type: raw
      rdma_known_guids_file:
        description: Where the controller keeps each host's last known port GUIDs.
        type: path
      rdma_sm_priority:
        description: From 0 to 15. The manager with the highest rules.
        type: raw
      rdma_sm_options:
        description: Any options of opensm.conf, by name.
        type: raw
      rdma_sm_ports:
        description: The ports that opensm may use, each written as a name or a match of C(rdma_ports).
        type: raw
      rdma_sm_subnet_prefixes:
        description: Sets or changes fabrics' subnet prefixes. Each entry has C(ports) and C(prefix).
        type: raw
      rdma_sm_inbox_on_ndr:
        description: V(refuse) or V(allow) to start the distribution's opensm on an NDR or XDR link.
        type: raw
      rdma_sm_adopt:
        description: Replace an opensm.conf or partitions.conf that Linkup did not write, and keep a copy.
        type: bool
      rdma_sm_foreign_master:
        description: V(refuse) or V(allow) to start opensm on a fabric that another manager rules.
        type: raw
      rdma_sm_timeout:
        description: How many seconds opensm may take to come up, and to set the keys of one more port.
        type: int
