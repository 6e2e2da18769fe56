---
program: Mooncake
source: kvcache-ai/Mooncake, mooncake-transfer-engine/src (topology.cpp and transport/rdma_transport).
recognised_by: '(rdma_(context|transport|endpoint)|worker_pool|transfer_engine\w*|topology)\.cpp:\d+\]'
errors: '[EF]\d{4,8} [\d:.]+ +\d+ (rdma_\w+|worker_pool)\.cpp'
signatures:
  - pattern: 'Failed to (?P<call>reg)ister memory \w+: (?P<error>ERRNO)'
    means: allocation
    examples: ['Failed to register memory 0x7f00: Bad address [14]']
  - pattern: 'Failed to (?P<call>create) (QP|completion queue): (?P<error>ERRNO)'
    means: allocation
    examples: ['Failed to create QP: Cannot allocate memory [12]']
  - pattern: 'Device (?P<device>\w+) port not active'
    means: inactive-port
    needs: [no-transport]
    examples: [Device mlx5_0 port not active]
  - pattern: 'No available RNIC|cannot initialize RDMA resources'
    clue: no-transport
    examples: ['RdmaTransport: No available RNIC']
  - pattern: 'No RDMA devices found, check your device installation'
    means: no-device
    examples: ['No RDMA devices found, check your device installation']
  - pattern: 'GID is NULL, please check your GID index|No suitable GID found on (?P<device>\w+)'
    means: unusable-gid
    examples: ['GID is NULL, please check your GID index by specifying MC_GID_INDEX']
  - pattern: 'Failed to query GID \d+ on (?P<device>\w+)'
    means: unusable-gid
    needs: [no-transport]
    examples: ['Failed to query GID 3 on mlx5_0/1: Invalid argument [22]']
  - pattern: >-
      Process failed for slice \(.{0,200}?local_nic: (?P<device>\w+), peer_nic: (?P<peer>[\w.-]+).{0,160}?\):
      (?P<status_text>STATUS)
    means: completion
    examples:
      - >-
        Worker: Process failed for slice (opcode: 1, source_addr: 0x7f00, length: 65536, dest_addr: 0x7e00, local_nic:
        mlx5_0, peer_nic: 192.0.2.2:15000@mlx5_1, dest_rkey: 7, retry_cnt: 0): transport retry counter exceeded
  - pattern: 'Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num(: .{0,300}?(?P<error>ERRNO))?'
    means: connection
    examples: ['Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num: Connection timed out [110]']
  - pattern: 'Received context async event (?P<event>EVENT) for context (?P<device>\w+)'
    means: event
    examples: ['Worker: Received context async event port error for context mlx5_0']
