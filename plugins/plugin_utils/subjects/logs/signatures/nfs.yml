---
program: NFS over RDMA
source: Linux, net/sunrpc/xprtrdma/verbs.c. Newer kernels report most of this only through trace points.
log: kernel
recognised_by: 'rpcrdma: |svcrdma: '
signatures:
  - pattern: 'rpcrdma: \w+: transport retry counter exceeded'
    means: no-answer
    until: 'rpcrdma: connection to \S+ on '
    examples: ['rpcrdma: Send: transport retry counter exceeded (12/0x81)']
  - pattern: 'rpcrdma: connection to (?P<peer>[\d.]+):\d+ rejected'
    means: refused
    until: 'rpcrdma: connection to \S+ on '
    examples: ['rpcrdma: connection to 192.0.2.2:20049 rejected: invalid service ID']
