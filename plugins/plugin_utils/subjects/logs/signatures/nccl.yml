---
program: NCCL
source: NVIDIA/nccl 2.4 to 2.30, src/transport/net_ib* and src/misc/ibv*.cc. RCCL is a fork with the same messages.
recognised_by: '[NR]CCL (INFO|WARN|version)|ProcessGroupNCCL'
host: '(?P<host>[\w.-]{1,64}):\d+:\d+ \[-?\d+\]'
errors: 'NCCL WARN |nccl(System|Remote|Internal)Error|Watchdog caught collective operation timeout|Test NCCL failure'
signatures:
  - pattern: >-
      Got completion (from peer (?P<peer>[\w.:%-]+)(<\d+>)? )?with (error |status=)(\w+\()?(?P<status>\d+)\)?,?
      opcode.{0,70}?vendor[ _]err[ =]\d+( \(\w+\)| req_type=\w+)?(\s*localGid (?P<local_gid>[\w.:]+)
      remoteGids? ?(?P<remote_gid>[\w.:]+))?(\s*hca (?P<device>\w+))?
    means: completion
    examples:
      - 'NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129'
      - 'NET/IB : Got completion from peer 192.0.2.2<41> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_1'
      - >-
        NET/IB: Got completion from peer 192.0.2.2<41> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)
        reqSize=0 vendor_err=129 req_type=Recv localGid ::ffff:192.0.2.1 remoteGids::ffff:192.0.2.2 hca mlx5_0
  - pattern: >-
      (?P<retrying>INFO )?Call to ibv_modify_qp failed with (error |\d+ )(?P<error>ERRNO)( errno \d+)?(, on dev
      (?P<device>\w+):(?P<port>\d+), curr state \w+, next state \w+, local GID index -?\d+, local GID
      (?P<local_gid>[\w.:/]+), remote GID (?P<remote_gid>[\w.:/]+)(?P<retrying_again>, retrying)?)?
    means: connection
    examples:
      - Call to ibv_modify_qp failed with error No such device
      - >-
        Call to ibv_modify_qp failed with 101 Network is unreachable, on dev mlx5_0:1, curr state INIT, next state RTR,
        local GID index 3, local GID ::ffff:192.0.2.1, remote GID ::ffff:198.51.100.2
  - pattern: 'Call to (ibv|mlx5dv)_(?P<call>reg_\w+|create_(qp|cq)) failed( with error (?P<error>ERRNO))?'
    means: allocation
    examples: [Call to ibv_reg_mr_iova2 failed with error Bad address, Call to ibv_create_cq failed]
  - pattern: >-
      NET/IB : ((?P<device>\w+):(?P<port>\d+) )?(Got (async event |async error event|non-fatal async event)|async
      fatal event( on \w+ .{0,160}?)?): (?P<event>EVENT)
    means: event
    examples:
      - 'NET/IB : Got async event : port error'
      - 'NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)'
      - 'NET/IB : mlx5_0:1 async fatal event: local catastrophic error'
  - pattern: 'NET/IB : Unable to open device (?P<device>\w+)'
    means: cannot-open
    examples: ['NET/IB : Unable to open device mlx5_0']
  - pattern: 'NET/IB : (Attempted to connect incompatible devices|Remote \w+ device is incompatible with the local)'
    means: mixed-link-layers
    examples: ['NET/IB : Remote RoCE device is incompatible with the local [0]mlx5_0:1/IB.']
  - pattern: 'Failed to open libibverbs\.so(\[\.1\])?'
    means: no-libibverbs
    needs: [card]
    examples: ['Failed to open libibverbs.so[.1]']
  - pattern: 'NET/IB : No device found'
    means: no-device
    needs: [card]
    unless: [ib-disabled]
    examples: ['NET/IB : No device found.']
  - pattern: 'NCCL_IB_DISABLE set by environment to 1'
    clue: ib-disabled
    examples: ['NCCL_IB_DISABLE set by environment to 1.']
  - pattern: 'Connection closed by remote peer (?P<peer>[\w.:-]+)'
    means: refused
    needs: [rdma-in-use]
    examples: ['socketProgress: Connection closed by remote peer node02<4711>']
  - pattern: '(OOB|Bootstrap ?: Using) (\[\d+\])?[\w.-]+:(?P<address>[0-9a-f.:]+)(%\w+)?<'
    clue: address
    examples: ['Bootstrap : Using eno1:192.0.2.1<0>']
  - pattern: 'NET/(Socket|IB) : Using (\[\d+\]\S+ ){0,16}\[\d+\](ib\w*|mlx\w+|roce\w+):'
    clue: card
    examples: ['NET/Socket : Using [0]ib0:192.0.2.1<0>']
  - pattern: 'Using network IB|via NET/IB'
    clue: rdma-in-use
    examples: [Using network IB]
  - pattern: '\]\w+:\d+/RoCE'
    clue: roce
    examples: ['NET/IB : Using [0]mlx5_0:1/RoCE']
  - pattern: 'Call to ibv_open_device failed|NET/IB ?: (\w+:\d+ GID table changed|Got CQE with error|  ?local GID)'
    clue: repeats-another-line
    examples: [Call to ibv_open_device failed]
