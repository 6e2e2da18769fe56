---
program: counters
source: Linux (counters and hw_counters in sysfs), iproute2 (rdma/stat.c), and ibqueryerrors and perfquery of rdma-core.
recognised_by: 'counters/\w+:|Errors for |# Port counters: |link \w+/\d+ rx_write_requests'
signatures:
  - pattern: 'infiniband/(?P<device>\w+)/ports/(?P<port>\d+)/(hw_)?counters/(?P<counters>\w+: ?\d+)'
    means: counter-reading
    examples: ['/sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_sequence:7']
  - pattern: 'link (?P<device>\w+)/(?P<port>\d+) (?P<counters>rx_write_requests \d+( [a-z_]+ \d+){1,60})'
    means: counter-reading
    examples: [link mlx5_0/1 rx_write_requests 0 out_of_sequence 7]
  - pattern: 'GUID (?P<guid>0x\w+) port (?P<port>\d+):(?P<counters>( \[\w+ == \d+( \([\w.]+\))?\]){1,30})'
    means: counter-reading
    examples: ['GUID 0x2c90300000001 port 4: [SymbolErrorCounter == 7]']
  - pattern: '# Port counters: (?P<lid>Lid \d+) port (?P<port>\d+)( \(CapMask: \w+\))?(?P<counters>( \w+:\.+\w+){1,40})'
    means: counter-reading
    examples: ['# Port counters: Lid 4 port 1 (CapMask: 0x5A00) PortSelect:....1 SymbolErrorCounter:....7']
  - pattern: 'Errors for (?P<guid>0x\w+) "(?P<name>[^"\n]{1,64})"'
    clue: node-name
    examples: ['Errors for 0x2c90300000001 "leaf01"']
