---
subnet_managers:
  hosts:
    head1.example: {rdma_sm_priority: 15}
    head2.example: {rdma_sm_priority: 10}
storage:
  hosts:
    store1.example: {host_number: 11}
    store2.example: {host_number: 12}
compute:
  hosts:
    node01.example: {host_number: 101}
    node02.example: {host_number: 102}
    node03.example:
      host_number: 103
      # With its GUID written down, a host can join its partitions while it is switched off.
      rdma_port_guids: ["0x0002c90300000031"]
