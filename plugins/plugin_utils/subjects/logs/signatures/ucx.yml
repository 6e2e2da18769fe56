---
program: UCX
source: openucx/ucx 1.8 to 1.20, src/uct/ib (mlx5/ib_mlx5_log.c, base/ib_device.c, base/ib_md.c) and src/ucp.
recognised_by: 'UCX +(ERROR|WARN|DIAG|INFO|DEBUG)|ib_mlx5_log\.c:|rc_verbs_i\w+\.c:'
host: '\[(?P<host>[\w.-]{1,64}):\d+ *:[^\]\n]{1,24}\]'
errors: 'UCX +ERROR '
# UCX finds out what a card can do by trying it.
harmless: 'UCX +(DEBUG|TRACE) '
signatures:
  - pattern: >-
      (Transport|Local|Remote|Receive-no-ready|Invalid|Bad|WR)[\w ]{0,40} on (?P<device>\w+):(?P<port>\d+)/(IB|RoCE)
      \(synd (?P<syndrome>0x\w+) vend \w+( hw_synd [\d/]+)?\)(\s.{0,330}? dgid (?P<remote_gid>[\w.:]+))?
    means: completion
    examples: ['Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)']
  - pattern: '(send|[Rr]eceive) completion(\[\d+\])? with error: (?P<status_text>STATUS)'
    means: completion
    examples: ['send completion with error: transport retry counter exceeded [qpn 0x11 wrid 0x1 vendor_err 0x0]']
  - pattern: >-
      ibv_create_ah\(.{0,60}?(dgid=(?P<remote_gid>[\w.:]+).{0,80}?)?\)( for [\w ]{1,30})?( on (?P<device>\w+))? failed:
      (?P<error>ERRNO)
    means: connection
    examples:
      - >-
        ibv_create_ah(dlid=49152 sl=0 port=1 src_path_bits=0 dgid=::ffff:192.0.2.2 sgid_index=3 traffic_class=106)
        for RC verbs connect on mlx5_0 failed: Connection timed out
  - pattern: '(ibv_(exp_)?|mlx5dv_devx_)(?P<call>(umem_)?reg\w*|create_(qp|cq|srq))\(.{0,120}?\) failed: (?P<error>ERRNO)'
    means: allocation
    examples: ['ibv_reg_mr(address=0x7f00, length=4096, access=0xf) failed: Cannot allocate memory']
  - pattern: 'Please set max locked memory \(ulimit -l\) to .unlimited.( \(current: \d+ kbytes\))?'
    means: memlock
    examples: ["Please set max locked memory (ulimit -l) to 'unlimited' (current: 64 kbytes)"]
  - pattern: 'IB Async event on (?P<device>\w+): (?P<event>EVENT)( on port (?P<port>\d+))?'
    means: event
    examples: ['IB Async event on mlx5_0: port error on port 1']
  - pattern: "network devices? '(?P<device>(mlx|ib[ops]|roce|rxe|siw|hfi|bnxt|irdma)\\w*):(?P<port>\\d+)'.{0,200}? (is|are) not available"
    means: unavailable-device
    examples: ["network device 'mlx5_0:1' is not available, please use one or more of: 'eth0'(tcp)"]
  - pattern: "transports? ('\\w+', ?){0,8}'(rc|ud|dc|ib)(_\\w+)?'(, ?'\\w+'){0,8} (is|are) not available"
    means: no-device
    examples: ["transport 'rc' is not available, please use one or more of: cma, mm, posix, self, tcp"]
  - pattern: 'ibv_open_device\((?P<device>\w+)\) failed: (?P<error>ERRNO)'
    means: opening
    examples: ['ibv_open_device(mlx5_0) failed: No such file or directory']
  - pattern: 'ibv_query_gid(_ex)?\(dev=(?P<device>\w+) port=(?P<port>\d+) index=\d+\) failed|Invalid gid\[\d+\] on \w+'
    means: unusable-gid
    examples: ['ibv_query_gid(dev=mlx5_0 port=1 index=9) failed: Invalid argument']
  - pattern: 'UD endpoint \w+ to .{0,80}? unhandled timeout error|[Ee]rror.{0,60}? Endpoint timeout'
    means: silence
    examples: ['UD endpoint 0x55d0 to <no debug data>: unhandled timeout error']
  - pattern: ':\d+/RoCE'
    clue: roce
    examples: ['mlx5_0:1/RoCE']
  - pattern: 'mlx5dv_devx_\w+\(\w*\) failed( on \w+)?, syndrome \w+: Connection timed out'
    means: card-fatal
    examples: ['mlx5dv_devx_obj_create(QP) failed, syndrome 0: Connection timed out']
