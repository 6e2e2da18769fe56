---
argument_specs:
  main:
    short_description: Prove that each wanted port carries RDMA
    description:
      - Runs M(linkup.rdma.probe) on each host that has a port, then proves the ports across the fabric.
      - Its only changes are the host's record of proven ports and C(/usr/local/bin/linkup-probe).
    options:
      rdma_ports:
        description: The ports that must work. By default, all that have a link or were proven before.
        type: raw
      rdma_probe_level:
        description: How much to prove, as V(quick), V(bandwidth), V(soak) or V(peer). By default it crosses the fabric.
        type: str
      rdma_probe_duration:
        description: Seconds to stream for. The default is 2 for V(bandwidth) and 60 for V(soak).
        type: raw
      rdma_probe_wait:
        description: Seconds to wait for ports to become ACTIVE after a change in the rack. The default is 60.
        type: raw
      rdma_probe_timeout:
        description: Seconds after which a port's probe is ended and reported as hung. The default is 20.
        type: raw
      rdma_probe_user:
        description: Who to probe as. The default is C(nobody).
        type: raw
