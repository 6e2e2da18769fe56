---
# What a message proves, by the name that a signature's `means` gives.
#
#   code, wanted, fix   as in a finding. The fix may name {device}, {netdev} and {peer}.
#   severity            error, unless given
#   in_container        the fix instead, if the text comes from a container
#   remote              true if the fault may be at the far end, so that this host may only have seen it

memlock:
  code: memlock-low
  wanted: unlimited
  fix: set '* - memlock unlimited' in /etc/security/limits.d, and LimitMEMLOCK=infinity for services, such as slurmd
  in_container: >-
    give the container the capability IPC_LOCK, or run it with --ulimit memlock=-1 (on Kubernetes, set
    LimitMEMLOCK=infinity for containerd). Check with ulimit -l inside it
registration:
  code: memlock-low
  wanted: memory that can be registered
  fix: >-
    most likely the memlock limit; else the buffer is GPU memory, or too large. Run ulimit -l where the program runs:
    unless it prints unlimited, set '* - memlock unlimited' in /etc/security/limits.d
  in_container: >-
    most likely the memlock limit; else the buffer is GPU memory, or too large. Run ulimit -l in the container:
    unless it prints unlimited, give the container the capability IPC_LOCK, or --ulimit memlock=-1
small-mtt:
  code: memlock-low
  severity: warning
  wanted: all memory open to registration
  fix: raise log_num_mtt or log_mtts_per_seg of mlx4_core in /etc/modprobe.d, and reload the driver
gpu-registration:
  code: gpudirect-unavailable
  wanted: GPU memory that the card can use
  fix: >-
    run lsmod | grep peermem. If it is absent, modprobe nvidia_peermem (it needs MLNX_OFED or DOCA), or use DMA-BUF
    with the open GPU driver. If it is there, the memory cannot be pinned: turn off PyTorch's expandable_segments
  in_container: >-
    on the container's host, run lsmod | grep peermem. If it is absent, modprobe nvidia_peermem there, or use DMA-BUF
    with the open GPU driver. If it is there, the memory cannot be pinned: turn off PyTorch's expandable_segments
gpu-access:
  code: gpudirect-blocked
  wanted: a card that can read and write GPU memory
  fix: >-
    most likely PCIe ACS; else the IOMMU. Run lspci -vvv | grep ACSCtl as root: if a bridge above the GPU has
    ReqRedir+, turn ACS off there. If none has, boot with iommu=pt
  in_container: >-
    most likely PCIe ACS; else the IOMMU. On the container's host, run lspci -vvv | grep ACSCtl as root: if a bridge
    above the GPU has ReqRedir+, turn ACS off there. If none has, boot the host with iommu=pt
local-protection:
  code: probe-failed
  wanted: a transfer that completes
  fix: >-
    on GPU memory, this is PCIe ACS or the IOMMU; on host memory, the program used memory that it had not registered.
    Run linkup probe: if that passes, the card is fine with host memory
remote-error:
  code: probe-failed
  remote: true
  wanted: a transfer that completes
  fix: the far end refused the request, or had stopped. Look for the first error of {peer}
flushed:
  code: message-unknown
  severity: info
  wanted: the error that came before
  fix: status 5 only follows an earlier error, here or on {peer}. Give linkup doctor the whole log of all hosts
invalid-request:
  code: userspace-mismatch
  wanted: requests that the far end accepts
  fix: >-
    give both ends the same program, options and MTU. If it still fails, take libibverbs, its providers and the
    kernel's modules from one release
failed-transfer:
  code: probe-failed
  wanted: a transfer that completes
  fix: run linkup probe on both hosts. If that passes, the fault is in the program
no-answer:
  code: peer-unreachable
  remote: true
  wanted: an answer from the far end
  fix: >-
    the far end never answered. Most likely its process had died; else a link is down, the two ports share no network
    or P_Key, or the MTU is too large. To tell which, give linkup doctor this log and -i INVENTORY
no-answer-roce:
  code: peer-unreachable
  remote: true
  wanted: an answer from the far end
  fix: >-
    the far end never answered. Most likely there is no route between the two addresses, or its process had died; else
    the MTU is too large, or the network drops packets under load. To tell which, run
    ping -M do -s 4200 -I INTERFACE ADDRESS: if that works, check PFC and ECN
no-answer-link-local:
  code: peer-unreachable
  remote: true
  wanted: an answer from the far end
  fix: >-
    the far end never answered. Most likely the cause is the link-local GID, which no router forwards; else there is
    no link, or heavy loss. Run show_gids, and choose the RoCE v2 entry of an IP address (NCCL_IB_GID_INDEX,
    UCX_IB_GID_INDEX or -x)
no-path:
  code: peer-unreachable
  remote: true
  wanted: a path to the far end's address
  fix: >-
    the far end's address did not resolve. Most likely the two ports are on rails with no route between them; else its
    link is down. To tell which, run ping -I INTERFACE ADDRESS with the interface of {device}. For separate rails, set
    NCCL_CROSS_NIC=0
no-path-or-gid:
  code: peer-unreachable
  remote: true
  wanted: a path to the far end's address
  fix: >-
    on RoCE, either there is no route between the two ports, or the GID is the wrong one. Run show_gids on both hosts,
    choose a RoCE v2 entry with an IP address, and ping between those two addresses
refused:
  code: peer-unreachable
  remote: true
  wanted: a far end that accepts the connection
  fix: the network works, but {peer} refused or closed the connection. See that its program runs, and read its log
unusable-gid:
  code: roce-gid-unusable
  wanted: a GID that reaches the far end
  fix: >-
    give the interface of {device} an IP address. Then choose that address's RoCE v2 entry from show_gids, or leave the
    GID index unset
  in_container: >-
    GID indexes differ in each container: leave the index unset, or choose a RoCE v2 entry from show_gids inside it.
    If that lists none, give the container an interface of {device} with an IP address
no-netdev:
  code: roce-no-netdev
  wanted: a network interface for the port
  fix: load the card's Ethernet driver (modprobe mlx4_en for a ConnectX-3), and see that rdma link shows a netdev
  in_container: >-
    give the container an interface of {device}: a VF, a macvlan, or the host's network. Check with show_gids inside it
mixed-link-layers:
  code: port-mode-mismatch
  wanted: ports of one link layer on all hosts
  fix: name only InfiniBand ports or only RoCE ports in NCCL_IB_HCA, or set the same mode on all. ibstat shows each
no-cm-route:
  code: peer-unreachable
  wanted: a route to the far end through an RDMA port
  fix: >-
    most likely the address is not that of an IPoIB or RoCE interface; else that interface is down. To tell which, run
    ip route get ADDRESS, and compare its interface with rdma link
ipoib-down:
  code: ipoib-not-configured
  wanted: an IPoIB interface that is up and has an address
  fix: a program that connects by IP address needs one. Set rdma_ipoib and provision, or give {netdev} an address
no-carrier:
  code: no-active-port
  severity: warning
  wanted: an IPoIB interface with a carrier
  fix: >-
    most likely the port is not ACTIVE; else it cannot join the broadcast group. Run ibstat: Down means no link,
    Initializing means no subnet manager
no-active-port:
  code: no-active-port
  wanted: an ACTIVE port
  fix: "run ibstat, and give linkup doctor its output: Down means no link, Initializing means no subnet manager"
flapping:
  code: link-flapping
  severity: warning
  wanted: a link that stays up
  fix: clean, reseat or replace the cable. If it goes on, try another switch port
one-loss:
  code: link-unstable
  severity: warning
  wanted: a link that stays up
  fix: unless someone worked on the cable or the switch at that time, clean, reseat or replace the cable
card-fatal:
  code: card-unhealthy
  wanted: a card that works
  fix: run dmesg | grep mlx, and give linkup doctor its output. Then reboot the host
card-unhealthy:
  code: card-unhealthy
  wanted: firmware that reports no error
  fix: power-cycle the host. If it comes back, update the firmware, then send synd and ext_synd to the card's vendor
card-off-bus:
  code: card-unhealthy
  wanted: a card that answers on the PCI bus
  fix: look for heat and PCIe errors earlier in the log. Power-cycle the host, and reseat the card
card-overheated:
  code: card-overheated
  wanted: a card below its temperature limit
  fix: give the card more air flow, then power-cycle the host. mstmget_temp -d PCI shows its temperature
sriov-off:
  code: sriov-unavailable
  severity: warning
  wanted: virtual functions
  fix: run mstconfig -d PCI query SRIOV_EN NUM_OF_VFS. If both are right, turn SR-IOV on in the BIOS
no-device:
  code: no-rdma-device
  wanted: an RDMA device
  fix: >-
    most likely the driver or ib_uverbs is not loaded; else the provider is missing, or there is no card. To tell
    which, run linkup doctor on that host
  in_container: >-
    most likely the container was not given /dev/infiniband; else its image lacks ibverbs-providers. To tell which,
    run ls /dev/infiniband in the container
wrong-device-name:
  code: port-not-found
  wanted: a device of that name
  fix: run ibv_devices, and use a name that it lists. If it lists none, run linkup doctor on that host
  in_container: run ibv_devices in the container, and use a name that it lists. If it lists none, give it /dev/infiniband
cannot-open:
  code: uverbs-missing
  wanted: a device that programs can open
  fix: >-
    run ls -l /dev/infiniband. If the uverbs node of {device} is absent, modprobe ib_uverbs; if its mode is not 0666,
    correct that
  in_container: give the container the device nodes, with --device /dev/infiniband or an RDMA device plugin
no-permission:
  code: device-permission
  wanted: a device that this user may open
  fix: run ls -l /dev/infiniband. uverbs nodes need mode 0666, and umad nodes need root
  in_container: allow the container the devices, with --device /dev/infiniband or an RDMA device plugin
no-uverbs:
  code: uverbs-missing
  wanted: a verbs device
  fix: modprobe ib_uverbs
  in_container: modprobe ib_uverbs on the container's host, and give the container /dev/infiniband
no-umad:
  code: umad-missing
  wanted: ib_umad loaded
  fix: modprobe ib_umad
  in_container: modprobe ib_umad on the container's host, and give the container /dev/infiniband
no-rdma-cm:
  code: rdma-cm-missing
  wanted: the device node /dev/infiniband/rdma_cm
  fix: modprobe rdma_ucm
  in_container: modprobe rdma_ucm on the container's host, and give the container /dev/infiniband/rdma_cm
no-ib-driver:
  code: rdma-driver-not-loaded
  wanted: an RDMA device for the card
  fix: the core driver is loaded without its RDMA part. Run modprobe mlx4_ib for a ConnectX-3, or modprobe mlx5_ib
no-libibverbs:
  code: libibverbs-missing
  wanted: libibverbs.so.1, so that the job uses RDMA and not sockets
  fix: install libibverbs1 and ibverbs-providers (Debian, Ubuntu), or libibverbs (EL, SUSE)
  in_container: add libibverbs1 and ibverbs-providers to the container's image
no-provider:
  code: provider-missing
  wanted: the card's verbs provider
  fix: apt-get install ibverbs-providers (Debian, Ubuntu), or install libibverbs (EL, SUSE)
  in_container: add ibverbs-providers (Debian, Ubuntu) or libibverbs (EL, SUSE) to the container's image
mixed-userspace:
  code: userspace-mismatch
  wanted: a provider that fits the driver
  fix: take libibverbs, its providers and the kernel's modules from one release
  in_container: take libibverbs and its providers in the container's image from one release, as new as the host's driver
no-sm:
  code: no-subnet-manager
  wanted: a subnet manager that answers
  fix: "most likely none runs; else the port has no link. Run ibstat: Initializing means that opensm must be started"
modules-missing:
  code: modules-missing-for-kernel
  wanted: the card's modules for the running kernel
  fix: >-
    on Ubuntu: apt-get install linux-modules-extra-$(uname -r). With MLNX_OFED or DOCA: dkms autoinstall, or install
    the kmod RPMs for this kernel
unsigned-module:
  code: module-signature-rejected
  wanted: modules that Secure Boot accepts
  fix: enrol the modules' key with mokutil --import, or use the kernel's own modules
mixed-modules:
  code: module-stack-mixed
  wanted: modules of one stack
  fix: keep either the vendor's modules or the kernel's, run depmod -a, rebuild the initramfs, and reboot
built-for-other-stack:
  code: module-stack-mixed
  wanted: modules of one stack
  fix: build this module again, against the RDMA stack that is loaded, or take it from that stack's own packages
slow-slot:
  code: pcie-degraded
  severity: warning
  wanted: the link that LnkCap shows
  fix: reseat the card, move it to a wider or newer slot, or change the lane split in the BIOS
psid-mismatch:
  code: psid-mismatch
  wanted: an image for the card's own PSID
  fix: get the image from the maker of the board, which for an OEM card is the maker of the server
pending-reset:
  code: firmware-pending-reset
  severity: warning
  wanted: the firmware on the flash running
  fix: reboot the host, and do not burn it again
tool-too-new-or-old:
  code: fw-tool-unsupported
  wanted: a tool that knows the card
  fix: for a ConnectX-2, use mstflint older than 4.21; for a ConnectX-3, 4.25 or older; for a recent card, a newer one
tool-cannot-open:
  code: fw-tool-failed
  wanted: a card that the tool can open
  fix: >-
    run lspci -d 15b3: and look at the model. For a Virtual Function, run the tool on the hypervisor; for a ConnectX-2,
    use mstflint older than 4.21. Else Secure Boot blocks the tool
flash-locked:
  code: flash-locked
  wanted: a flash that no other program holds
  fix: wait for the other firmware tool to end. If none runs, use mstflint -d PCI --clear_semaphore
no-flash-firmware:
  code: firmware-not-booting
  wanted: firmware that boots
  fix: power-cycle the host. If that fails, burn the card by hand with mstflint -d PCI -i IMAGE burn
