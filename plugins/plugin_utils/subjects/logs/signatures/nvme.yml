---
program: NVMe over RDMA
source: Linux 6.1, drivers/nvme/host/rdma.c and drivers/nvme/target/rdma.c.
log: kernel
recognised_by: 'nvmet?_rdma|nvme nvme\d+: (rdma|Connect|CM error|(RECV|SEND|MEMREG|LOCAL_INV) for)'
signatures:
  - pattern: 'for CQE (\w+ )?failed with status transport retry counter exceeded'
    means: no-answer
    until: 'Successfully reconnected'
    examples: ['nvme nvme0: SEND for CQE 0x00000000a1 failed with status transport retry counter exceeded (12)']
  - pattern: 'nvme\d+: Connect rejected: status \d+'
    means: refused
    until: 'Successfully reconnected|new ctrl: NQN'
    examples: ['nvme nvme0: Connect rejected: status 8 (invalid service ID).']
  - pattern: 'rdma connection establishment failed \(-(110|104|113|101)\)|nvme\d+: rdma_resolve_(addr|route) failed'
    means: no-cm-route
    until: 'Successfully reconnected|new ctrl: NQN'
    examples: ['nvme nvme0: rdma connection establishment failed (-110)']
  - pattern: 'nvmet_rdma: binding CM ID to \S+ failed \(-(19|99)\)'
    means: no-cm-route
    until: 'nvmet_rdma: enabling port'
    examples: ['nvmet_rdma: binding CM ID to 192.0.2.1:4420 failed (-19)']
