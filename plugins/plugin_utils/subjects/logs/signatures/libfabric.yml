---
program: libfabric
source: ofiwg/libfabric 1.17 to 2, src/log.c, prov/verbs, prov/rxm and util/pingpong.c.
recognised_by: 'libfabric:\d+:|Libfabric error: |\bfi_(getinfo|info|pingpong|connect|mr_reg|cq_readerr)\b'
errors: '\bfi_\w+\(\): \S+, ret=-|Libfabric error: '
signatures:
  - pattern: 'device (?P<device>\w+): there are no active ports'
    means: inactive-port
    needs: [no-transport]
    examples: ['libfabric:7:1::verbs:fabric:vrb_get_device_attrs():619<info> device mlx5_0: there are no active ports']
  - pattern: '\bfi_getinfo(\(\))?:.{0,60}?(-61|No data available)|OFI addrinfo\(\) failed|OFI_getinfo.{0,40}failed'
    clue: no-transport
    examples: ['fi_getinfo: -61']
  - pattern: 'rdma_(create_ep|resolve_addr|bind_addr|getaddrinfo): (No such device|Cannot assign requested address)'
    means: address
    needs: [no-transport]
    examples: ['rdma_create_ep: No such device(19)']
  - pattern: 'err: [\w /]{1,40} \(\d+\), prov_err: [\w ]{1,50} \((?P<status>\d+)\)'
    means: completion
    examples: ['fi_cq_readerr: err: Input/output error (5), prov_err: transport retry counter exceeded (12)']
  - pattern: 'cq_readerr:? (\d+ \([\w /]+\), provider errno: \d+ \()?(?P<status_text>STATUS)'
    means: completion
    examples: ['cq_readerr: transport retry counter exceeded']
  - pattern: '(fi_mr_|ibv_)(?P<call>reg\w*|create_(qp|cq))(\(\))?: (\S+, ret=-\d+ \()?(?P<error>Cannot allocate memory|Bad address)'
    means: allocation
    examples: ['fi_mr_reg(): util/pingpong.c:1329, ret=-12 (Cannot allocate memory)']
  - pattern: 'Libfabric error: \(-12\) (?P<error>Cannot allocate memory)'
    means: allocation
    examples: ['Libfabric error: (-12) Cannot allocate memory']
