---
rdma_ipoib:
  - partition: storage
    address: "10.10.0.{{ host_number }}/24"
