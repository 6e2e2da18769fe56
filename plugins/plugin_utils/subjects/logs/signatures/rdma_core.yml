---
program: rdma-core
source: linux-rdma/rdma-core, libibverbs, librdmacm, libibumad, libibmad and their example programs.
recognised_by: '\b(libibverbs|librdmacm|ibwarn|ibpanic|iberror): |\b(rping|ibv_\w+_pingpong|ucmatose)\b|cma event'
errors: '\b(ibpanic|iberror): '
signatures:
  - pattern: 'No IB devices found|\b0 HCAs found'
    means: no-device
    examples: [No IB devices found]
  # Each program words this in its own way, around the name of the call.
  - pattern: '(rdma_get_devices|ibv_get_device_list)(\(\))?( failed)?[:,] No such device'
    means: no-device
    examples: ['rdma_get_devices() failed: No such device (19)']
  - pattern: "IB device '?(?P<device>\\w+)'? (wasn't|not) found|'\\w+' IB device can't be found"
    means: wrong-device-name
    unless: [repeats-no-device]
    examples: [IB device mlx5_9 not found]
  - pattern: 'Did not detect device|No IB devices'
    clue: repeats-no-device
    examples: [No IB devices found]
  - pattern: "Failed to get IB devices list: (Function not implemented|Unknown error -38)|couldn't read uverbs ABI version"
    means: no-uverbs
    examples: ['Failed to get IB devices list: Function not implemented']
  - pattern: "libibverbs: .{0,20}(couldn't open config directory|no userspace device-specific driver found)"
    means: no-provider
    examples: ["libibverbs: Warning: couldn't open config directory '/etc/libibverbs.d'."]
  # One card's provider may be missing and do no harm.
  - pattern: "libibverbs: .{0,20}couldn't load driver '[^'\\n]{1,200}'"
    means: no-provider
    needs: [repeats-no-device]
    examples: ["libibverbs: Warning: couldn't load driver 'mlx4': libmlx4-rdmav2.so: no file"]
  - pattern: "(Driver \\w+ )?does not support the kernel ABI( of \\d+)?|version .(IBVERBS|MLX5)_\\w[\\w.]*' not found"
    means: mixed-userspace
    examples:
      - 'libibverbs: Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1)'
      - "libibverbs.so.1: version `IBVERBS_PRIVATE_34' not found"
  - pattern: '(error while loading shared libraries|ImportError|OSError): libibverbs\.so(\.1)?: cannot open'
    means: no-libibverbs
    examples: ['ImportError: libibverbs.so.1: cannot open shared object file']
  - pattern: 'RLIMIT_MEMLOCK is \d+ bytes'
    means: memlock
    examples: ['libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.']
  - pattern: "Couldn't register (?P<call>MR)"
    means: allocation
    examples: ["Couldn't register MR"]
  - pattern: "Failed to open device\\b( \\(permission)?(?P<other_program> \\w+ on port)?|Couldn't get context for (?P<device>\\w+_?\\d+)"
    means: opening
    examples: [Failed to open device, "Couldn't get context for mlx5_0"]
  - pattern: '(Failed status [\w ]{1,50} \(|cq completion failed status )(?P<status>\d+)(\) for wr_id)?'
    means: completion
    examples: ['Failed status transport retry counter exceeded (12) for wr_id 2']
  - pattern: >-
      RDMA_CM_EVENT_(ADDR_ERROR|ROUTE_ERROR|UNREACHABLE)(, error:? -(?P<errno>\d+))?|rdma_(resolve|bind)_addr: No such
      device
    means: address
    examples: ['cma event RDMA_CM_EVENT_ADDR_ERROR, error -110']
  - pattern: 'RDMA_CM_EVENT_REJECTED, error:? \d+'
    means: refused
    examples: ['cma event RDMA_CM_EVENT_REJECTED, error 8']
  - pattern: 'rdma_create_event_channel( failed)?: No such (device|file)|unable to open (/dev/infiniband/rdma_cm|RDMA device)'
    means: no-rdma-cm
    examples: ['rdma_create_event_channel: No such device']
  - pattern: "can't read ABI version from /sys/class/infiniband_mad|Kernel module .ib_umad. has not been loaded"
    means: umad
    examples:
      - "ibwarn: [7] umad_init: can't read ABI version from /sys/class/infiniband_mad/abi_version"
      - Kernel module "ib_umad" has not been loaded, fabric manager cannot be started
  - pattern: 'sminfo: iberror: (\[pid \d+\] \w+: )?failed: query'
    means: silent-sm
    examples: ['sminfo: iberror: failed: query']
  - pattern: "stat of IB device '\\w+' failed"
    clue: listing-cut-short
    examples: ["ibpanic: [7] main: stat of IB device 'mlx5_8' failed: No such file or directory"]
