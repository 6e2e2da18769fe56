---
program: system tools
source: iproute2 (rdma/link.c, ip/ipaddress.c), pciutils, kmod, bash's ulimit, and show_gids of Mellanox/mlnx-tools.
recognised_by: 'link/(infiniband|ether)|port \d+ ==> |n_gids_found|physical_state |Lnk(Cap|Sta):|modprobe: '
signatures:
  - pattern: 'LnkSta:[^\n]{0,60}?\(downgraded\)(, Width x\d+( \(\w+\))?)?'
    means: slow-slot
    unless: [pci-headings]
    examples: ['LnkSta: Speed 8GT/s (downgraded), Width x16']
  # Where lspci's headings are there, a PCIe link is read with its card, and that of another device is no matter.
  - pattern: '\b[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [A-Z][^:\n]{0,60}: '
    clue: pci-headings
    examples: ['41:00.0 Infiniband controller: Mellanox Technologies']
  - pattern: 'Module MODULE (not found|does not exist)( in directory \S+)?'
    means: modules-missing
    examples: ['modprobe: FATAL: Module mlx5_ib not found in directory /lib/modules/6.8.0']
  - pattern: "could not insert 'MODULE': (Key was rejected|Required key not available)"
    means: unsigned-module
    examples: ["modprobe: ERROR: could not insert 'mlx5_core': Key was rejected by service"]
  - pattern: "could not insert 'MODULE': (Invalid argument|Unknown symbol)"
    means: mixed-modules
    examples: ["modprobe: ERROR: could not insert 'ib_umad': Invalid argument"]
  - pattern: "could not insert '(nvidia[-_]peermem|nv_peer_mem)': (Invalid argument|Unknown symbol)"
    means: gpu-registration
    examples: ["modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument"]
  - pattern: "could not insert '(ko2iblnd|nvmet?[-_]rdma|rpcrdma|[sx]\\w\\w\\w?rdma)': (Invalid argument|Unknown symbol)"
    means: built-for-other-stack
    examples: ["modprobe: ERROR: could not insert 'nvme_rdma': Invalid argument"]
  - pattern: >-
      Infiniband device '(?P<device>\w+)' port (?P<port>\d+) status: default gid: (0000:){7}0000
    means: empty-first-gid
    examples: ["Infiniband device 'mlx4_0' port 1 status: default gid: 0000:0000:0000:0000:0000:0000:0000:0000"]
  - pattern: 'n_gids_found=0\b'
    clue: no-gids
    examples: [n_gids_found=0]
  - pattern: '\b(?P<netdev>ib[\w.]{1,15})(@\w+)?: <BROADCAST,MULTICAST> mtu'
    clue: ipoib-down
    examples: ['ib0: <BROADCAST,MULTICAST> mtu 4092']
  - pattern: '\b(?P<netdev>ib[\w.]{1,15})(@\w+)?: <NO-CARRIER,[A-Z,]*UP>'
    means: no-carrier
    unless: [ipoib-up]
    examples: ['ib0: <NO-CARRIER,BROADCAST,MULTICAST,UP> mtu 4092']
  - pattern: '\bib[\w.]{1,15}(@\w+)?: <[A-Z,]*,LOWER_UP>|==> ib[\w.]{1,15} \(Up\)'
    clue: ipoib-up
    examples: ['ib0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 2044']
  - pattern: '\w+ port \d+ ==> (?P<netdev>ib[\w.]{1,15}) \(Down\)'
    clue: ipoib-down
    examples: [mlx5_0 port 1 ==> ib0 (Down)]
  - pattern: 'link/infiniband|Mellanox Technologies|hca_id:|port \d+ ==> '
    clue: card
    examples: ['link/infiniband 00:00']
  - pattern: 'Mellanox Technologies MT2[56]\d\d\d \[ConnectX|ConnectX-2'
    clue: old-card
    examples: ['Mellanox Technologies MT26428 [ConnectX VPI PCIe 2.0 5GT/s']
  - pattern: '\bmlx[45]_core \d+ \d'
    clue: core-driver
    examples: [mlx4_core 405504 0]
  - pattern: '\bmlx[45]_ib\b'
    clue: rdma-driver
    examples: [mlx4_ib 212992 0]
  # In backticks it is somebody's advice.
  - pattern: '(^|[^`])ulimit -l unlimited|max locked memory \(kbytes, -l\) unlimited'
    clue: memlock-unlimited
    examples: ['max locked memory (kbytes, -l) unlimited']
  - pattern: 'ulimit -l \d+\b|max locked memory \(kbytes, -l\) \d+'
    clue: memlock-limited
    examples: ['max locked memory (kbytes, -l) 64']
  - pattern: 'GDRDMA|--use_(cuda|rocm)|cuMemAlloc|GPU buffer|on DEVICE \(D\)|VRAM|\((cuda|rocm)\)|ACSCtl:|[Nn][Vv][Ss][Hh][Mm][Ee][Mm]'
    clue: gpu
    examples: [via NET/IB/0/GDRDMA]
  - pattern: '\b(kubectl|docker|podman|enroot|apptainer|singularity) (exec|logs|run|compose)\b|root@[0-9a-f]{12}:'
    clue: container
    examples: [kubectl logs trainer-0]
  - pattern: 'link (?P<device>\w+)/(?P<port>\d+) (subnet_prefix .{0,70}?)?state \w+ physical_state (?P<physical>\w+)'
    means: link-reading
    examples: [link mlx5_0/1 state ACTIVE physical_state LINK_UP]
  - pattern: '\bGPU(s|Direct)?\b'
    clue: gpu-in-prose
    examples: [between two GPUs]
