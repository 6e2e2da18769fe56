---
program: perftest
source: linux-rdma/perftest, src/perftest_resources.c and .h, perftest_parameters.c and perftest_communication.c.
recognised_by: '\bib_(write|read|send|atomic)_(bw|lat)\b|(BW|Latency) Test|Completion with error at|syndrom 0x'
errors: "Couldn't (create IB resource|get context)|Unable to (init the socket|perform rdma_)|Unable to Connect the HCA"
signatures:
  - pattern: 'Failed status(-[\w ]{1,50} \(| )(?P<status>\d+)\)?: wr_id'
    means: completion
    examples: ['Failed status 12: wr_id 0 syndrom 0x81', 'Failed status-local protection error (4): wr_id 0']
  - pattern: "Couldn't allocate (?P<call>MR)( with error=(?P<errno>\\d+))?"
    means: allocation
    examples: ["Couldn't allocate MR", "Couldn't allocate MR with error=12"]
  - pattern: 'Port number (?P<port>\d+) state is \w+'
    means: inactive-port
    examples: [Port number 1 state is Down]
  - pattern: 'Failed to modify QP (\d+ )?to RTR'
    means: connection
    examples: [Failed to modify QP 17 to RTR]
  - pattern: 'Did not detect devices'
    means: no-device
    examples: [Did not detect devices]
  - pattern: "Couldn't get context for the device"
    means: cannot-open
    unless: [port-checked]
    examples: ["Couldn't get context for the device"]
  - pattern: "Couldn't set the link layer|Unable to query port"
    clue: port-checked
    examples: ["Couldn't set the link layer"]
  - pattern: '[Uu]nexpected CM event (bl blka )?[137]\b|Received \d+ times (ADDR|ROUTE)_ERROR|rdma_resolve_(addr|route) failed\s[^(]'
    means: address
    examples: [Unexpected CM event bl blka 1, Received 10 times ADDR_ERROR]
  - pattern: '[Uu]nexpected CM event (bl blka )?8\b'
    means: refused
    examples: [Unexpected CM event bl blka 8]
  - pattern: '(DMA-BUF is not supported on this GPU|OFED stack does not support DMA-BUF)'
    means: gpu-registration
    examples: [DMA-BUF is not supported on this GPU]
  - pattern: '(\bib_\w+_(bw|lat)( \S+){0,12}? (-d ?|--ib-dev[= ])|Device +: )(?P<device>[a-z]\w+)'
    clue: chosen-device
    examples: [ib_write_bw -F -d mlx5_1]
  - pattern: 'Link type +: Ethernet'
    clue: roce
    examples: ['Link type : Ethernet']
  - pattern: 'local address: LID .{0,120}?GID: (00:){15}00'
    clue: empty-gid
    examples: ['local address: LID 0000 QPN 0x01 PSN 0x02 GID: 00:00:00:00:00:00:00:00:00:00:00:00:00:00:00:00']
  - pattern: 'GID: 254:128:00:'
    clue: link-local
    examples: ['GID: 254:128:00:00:00:00:00:00:02:02:201:255:254:00:00:01']
  - pattern: "Unable to (?P<call>create) QP|Couldn't create (a receiver )?CQ"
    means: allocation
    examples: [Unable to create QP., "Couldn't create CQ"]
