---
# Two hosts and one cable. Even without a switch, InfiniBand needs a subnet manager.
all:
  vars:
    rdma_ports:
      - match: {port: 1}
        mode: ib
    rdma_activation: reset
    # A port that changes mode has no link until its peer has changed too, so neither can be the canary.
    rdma_activation_canary: skip
  hosts:
    left.example:
      rdma_ipoib: {address: 10.10.0.1/24}
    right.example:
      rdma_ipoib: {address: 10.10.0.2/24}
  children:
    subnet_managers:
      hosts:
        left.example:
