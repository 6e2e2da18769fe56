---
# GPU hosts with eight rails and a storage port, two subnet managers that serve both fabrics, and a login node.
all:
  vars:
    storage_port: {name: storage, match: {model: ConnectX-6}, count: 1, mode: ib, min_rate: 200}
    host_number: "{{ inventory_hostname | regex_search('[0-9]+') | int }}"
    rdma_default_partition: limited
    rdma_partitions:
      - {name: jobs, pkey: "0x0010", full: gpu, ports: rails}
      - {name: data, pkey: "0x0020", full: storage, limited: gpu, ports: storage, ipoib: true}
  children:
    gpu:
      hosts:
        gpu[01:32].example:
      vars:
        rdma_ports:
          - {name: rails, match: {model: ConnectX-7}, count: 8, mode: ib, min_rate: 400, gpu: true}
          - "{{ storage_port }}"
        rdma_ipoib: {address: "10.20.1.{{ host_number }}/16", partition: data}
    storage:
      hosts:
        store[01:04].example:
      vars:
        rdma_ports: "{{ storage_port }}"
        rdma_ipoib: {address: "10.20.0.{{ host_number }}/16", partition: data}
    subnet_managers:  # NDR needs NVIDIA's opensm: install it on these first.
      hosts:
        sm[01:02].example:
      vars:
        rdma_ports:
          - {name: rails, match: {model: ConnectX-7}, count: 1, mode: ib, min_rate: 400}
          - "{{ storage_port }}"
    login:
      hosts:
        login01.example: {rdma_enabled: false}
