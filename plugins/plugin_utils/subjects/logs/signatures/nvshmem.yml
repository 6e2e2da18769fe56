---
program: NVSHMEM
source: NVIDIA/nvshmem 3, src/modules/transport (ibrc, ibgda, ibdevx and common).
recognised_by: 'NVSHMEM (INFO|WARN|v\d)|nvshmemt?_\w+|nvshmem\w*/src/|ib(rc|gda|devx)\.cpp:'
host: '(?P<host>[\w.-]{1,64}):\d+:\d+ \[-?\d+\]'
errors: 'non-zero status: |NULL value '
signatures:
  - pattern: 'neither nv_peer_mem, or nvidia_peermem detected'
    means: gpu-registration
    needs: [no-transport]
    examples: ['neither nv_peer_mem, or nvidia_peermem detected. Skipping transport.']
  - pattern: 'building transport map failed|Peer GPU \d+ is not accessible|init failed for transport: IBGDA'
    clue: no-transport
    examples: ['non-zero status: 3 building transport map failed']
  - pattern: 'ibv_poll_cq failed, status: (?P<status>\d+)'
    means: completion
    examples: ['ibv_poll_cq failed, status: 12']
  - pattern: 'non-zero status: (?P<errno>\d+) ibv_modify_qp failed'
    means: connection
    examples: ['non-zero status: 110 ibv_modify_qp failed']
  - pattern: 'mem (?P<call>reg)istration failed(\. Reason: (?P<error>ERRNO))?'
    means: allocation
    examples: ['non-zero status: 2 mem registration failed. Reason: Bad address']
  - pattern: 'no active IB device (that supports GPU-initiated communication is )?found'
    means: inactive-port
    needs: [no-transport]
    examples: ['no active IB device found, exiting']
  - pattern: 'get_device_list failed'
    means: no-device
    needs: [no-transport]
    examples: [get_device_list failed]
  - pattern: 'libibverbs not found on the system'
    means: no-libibverbs
    needs: [no-transport]
    examples: [libibverbs not found on the system.]
  - pattern: 'Unable to create ah\.'
    means: connection
    examples: ['ibgda.cpp:2234: NULL value Unable to create ah.']
  - pattern: 'cannot allocate mlx5dv_devx_uar'
    means: no-permission
    examples: ['ibgda.cpp:1889: NULL value cannot allocate mlx5dv_devx_uar']
