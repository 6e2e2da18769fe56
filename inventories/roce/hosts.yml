---
# RoCE needs no subnet manager and has no partitions. These hosts have their addresses already.
# docs/roce.md shows how to add rdma_roce for the addresses, and rdma_roce_qos for a lossless network.
all:
  vars:
    rdma_ports:
      - match: {model: ConnectX-6 Dx}
        mode: eth
        min_rate: 100
  hosts:
    gpu[01:08].example:
