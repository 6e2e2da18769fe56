---
# RoCE needs no subnet manager and has no partitions. Give the Ethernet interfaces their addresses as usual.
all:
  vars:
    rdma_ports:
      - match: {model: ConnectX-6 Dx}
        mode: eth
        min_rate: 100
  hosts:
    gpu[01:08].example:
