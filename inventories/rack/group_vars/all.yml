---
rdma_ports:
  - match: {model: ConnectX-6, port: 1}
    mode: ib
    min_rate: 200

# Put the vendor's .bin or .zip files in a folder beside hosts.yml, and name it here.
# rdma_firmware_images: [firmware/]
rdma_activation: reset

rdma_default_partition: limited
rdma_partitions:
  # Limited members reach the full ones, and not each other.
  - name: storage
    pkey: "0x0010"
    full: [storage]
    limited: [compute]
    ipoib: {mtu: 4096}
  - name: jobs
    pkey: "0x0020"
    full: [compute]
