---
argument_specs:
  main:
    short_description: Burn firmware, set port modes and activate both, canary first
    description:
      - Runs M(linkup.rdma.firmware), M(linkup.rdma.port_mode) and M(linkup.rdma.activate) on the hosts that need
        them, one batch at a time, and proves each batch before the next.
      - Give its play all of the hosts, and no C(serial).
    options:
      rdma_ports:
        description: The ports that must work, with their mode.
        type: raw
      rdma_firmware_images:
        description: Images on the controller. Each is a .bin, a .zip, a folder, or a C(url) with its C(sha256).
        type: raw
      rdma_firmware_versions:
        description: The version to burn for a PSID, in place of the newest.
        type: dict
      rdma_firmware_downgrade:
        description: V(refuse) or V(allow) an image that is older than the card's firmware.
        type: str
      rdma_firmware_non_failsafe:
        description: V(refuse) or V(allow) a burn that a power cut would leave unable to boot.
        type: str
      rdma_firmware_without_backup:
        description: V(refuse) or V(allow) a burn after the backup of the flash has failed.
        type: str
      rdma_firmware_psid_change:
        description: Maps a card's PSID to the PSID whose image it is to get.
        type: dict
      rdma_activation:
        description: How far Linkup may go to load what it staged. V(manual), V(reset) or V(reboot).
        type: str
      rdma_activation_reset_shared:
        description: The PCI addresses of BlueField and multi-host cards that may be reset.
        type: raw
      rdma_canary:
        description: V(true) makes this host the first to get a change. V(false) means that it never is.
        type: bool
      rdma_forget_canary:
        description: Canaries that the other hosts stop waiting for.
        type: raw
      rdma_activation_apart:
        description: Inventory groups of which no two hosts are ever taken down at once.
        type: raw
      rdma_activation_canary:
        description: V(require) or V(skip) the proof on one host of each PSID.
        type: str
      rdma_activation_batch:
        description: How many hosts are changed at once, as a number or a share such as V(25%).
        type: raw
      rdma_activation_drain:
        description: A shell command that takes the host out of service and ends once it is idle.
        type: str
      rdma_activation_resume:
        description: A shell command that brings a drained host back once it is proven.
        type: str
      rdma_activation_last_manager:
        description: V(refuse) or V(allow) taking down the fabric's only live subnet manager.
        type: str
      rdma_activation_wait:
        description: The most seconds to wait for links after a reset or a reboot.
        type: int
      rdma_activation_reboot_timeout:
        description: The most seconds to wait for a host to come back from a reboot.
        type: int
