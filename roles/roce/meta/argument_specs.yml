---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Configure the RoCE rails and their QoS
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - Runs M(linkup.rdma.roce_qos) and M(linkup.rdma.roce) on the hosts that differ from O(rdma_roce_qos) and
        O(rdma_roce). A change of PFC on a link in use is left to the rollout, in the role firmware.
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_activation_wait:
        description:
          - The most seconds to wait for links after a reset or a reboot.
          - 'Takes: whole number from 0 to 86400. Default: 120.'
        type: raw
      rdma_roce:
        description:
          - 'This host''s IP interfaces on RoCE ports. Interfaces that Linkup made and that are no longer listed
            are removed, and [] removes all of them. Default: the interfaces stay as they are.'
          - 'Takes: list of (mapping with the keys address, match, mtu, vlan, gateway, routes, or text). Default:
            not set.'
        type: raw
      rdma_roce_qos:
        description:
          - 'The traffic class of this host''s RoCE ports: lossless or lossy, or a mapping with mode. none stops
            applying it at boot. Default: the settings stay as they are.'
          - 'Takes: mapping with the keys mode, dscp, priority, cnp_dscp, cnp_priority, cable, or text. Default:
            not set.'
        type: raw
      rdma_roce_manager:
        description:
          - 'The network manager that keeps the RoCE interfaces: networkd, networkmanager, wicked, ifcfg or ifupdown.
            auto takes the first of these that runs.'
          - 'Takes: text. Default: auto.'
        type: raw
      rdma_roce_adopt:
        description:
          - Take over a RoCE interface that something else has configured.
          - 'Takes: true or false. Default: false.'
        type: raw
      rdma_roce_management_link:
        description:
          - Whether Linkup may change a RoCE port that carries the default route or Ansible's connection. The host
            then rolls its addresses back unless the controller reaches it again.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_roce_timeout:
        description:
          - How many seconds RoCE interfaces may take to come up.
          - 'Takes: whole number from 1 to 3600. Default: 30.'
        type: raw
