---
program: Open MPI
source: Open MPI 4.1, help-mpi-btl-openib.txt and btl_openib_component.c. Version 5 leaves RDMA to UCX and libfabric.
recognised_by: 'Open MPI|OpenFabrics|btl_openib'
host: 'Local host: +(?P<host>[\w.-]{1,64})|\[(?P<host_in_brackets>[\w.-]{1,64}):\d+\]'
signatures:
  - pattern: 'there are no active ports detected'
    means: inactive-port
    examples: ['but there are no active ports detected (or Open MPI was unable to use them).']
  - pattern: 'BTL failed to initialize while trying to allocate some locked memory'
    means: memlock
    examples: [The OpenFabrics (openib) BTL failed to initialize while trying to allocate some locked memory.]
  - pattern: 'OpenFabrics subsystem is configured to only allow registering part of your physical memory'
    means: small-mtt
    examples: [your OpenFabrics subsystem is configured to only allow registering part of your physical memory.]
  - pattern: >-
      (from [\w.-]+ to: (?P<peer>[\w.-]+) )?error polling \w+ CQ with status [A-Z ]{1,40} status number (?P<status>\d+)
    means: completion
    examples: ['from node01 to: node02 error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 1']
  - pattern: 'The InfiniBand retry count between two MPI processes has been exceeded'
    means: silence
    examples: [The InfiniBand retry count between two MPI processes has been exceeded.]
  - pattern: 'reported a network error event.{0,220}?Error number: +\d+ \(IBV_EVENT_(?P<event>\w+)\)'
    means: event
    examples: ['The OpenFabrics stack has reported a network error event. Error number: 10 (IBV_EVENT_PORT_ERR)']
  - pattern: 'One or more nonexistent OpenFabrics devices/ports were specified'
    means: wrong-device-name
    examples: ['WARNING: One or more nonexistent OpenFabrics devices/ports were specified:']
