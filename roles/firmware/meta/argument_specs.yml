---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Have the cards check their new settings
    description:
      - Surveys the hosts of the play, changes those that need it, and fails those where it could not.
      - It makes its own batches. Give its play all of the hosts, and no C(serial).
    options:
      rdma_ports:
        description:
          - 'The ports that must work. If it is not set, all ports with a link must. A port that provision has proven
            must go on working until an entry says state: unused.'
          - 'Takes: list of mappings with the keys match, mode, min_rate, name, count, state, rdma, network, vfs,
            gpu. Default: not set.'
        type: raw
      rdma_activation:
        description:
          - 'How far Linkup may go to load what it has staged on a card: not at all, with a reset of the card, or
            also with a reboot.'
          - 'Takes: manual, reset or reboot. Default: manual.'
        type: raw
      rdma_canary:
        description:
          - true makes this host the first to get a change. false means that it is never first.
          - 'Takes: true or false. Default: not set.'
        type: raw
      rdma_forget_canary:
        description:
          - Canaries that the other hosts stop waiting for, so that another host is put at risk. Give it for one
            run, with -e.
          - 'Takes: list of texts. Default: not set.'
        type: raw
      rdma_activation_canary:
        description:
          - Whether a host waits until another with its PSID has proven the change.
          - 'Takes: require or skip. Default: require.'
        type: raw
      rdma_activation_batch:
        description:
          - 'How many hosts are changed at once: a number, or a share of the inventory.'
          - 'Takes: text, or whole number. Default: 25%.'
        type: raw
      rdma_activation_apart:
        description:
          - Inventory groups of which no two hosts are ever taken down at once.
          - 'Takes: list of texts. Default: not set.'
        type: raw
      rdma_activation_drain:
        description:
          - A shell command that takes the host out of service and ends once it is idle.
          - 'Takes: text. Default: not set.'
        type: raw
      rdma_activation_resume:
        description:
          - A shell command that brings a drained host back once it is proven.
          - 'Takes: text. Default: not set.'
        type: raw
      rdma_activation_last_manager:
        description:
          - Whether the fabric's only live subnet manager may be taken down.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_vfs_in_use:
        description:
          - 'Whether virtual functions are taken from the guests, containers and processes that use them: for a
            new number of VFs, a reset, a reboot or a change of PFC.'
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_activation_wait:
        description:
          - The most seconds to wait for links after a reset or a reboot.
          - 'Takes: whole number from 0 to 86400. Default: 120.'
        type: raw
      rdma_activation_reboot_timeout:
        description:
          - The most seconds to wait for a host to come back from a reboot.
          - 'Takes: whole number from 0 to 86400. Default: 1200.'
        type: raw
      rdma_firmware_images:
        description:
          - 'Images on the controller: a .bin, the vendor''s .zip, a directory of them, or {url, sha256}. Each card
            gets the newest image of its PSID.'
          - 'Takes: list of (mapping with the keys path, url, sha256, or text). Default: not set.'
        type: raw
      rdma_firmware_versions:
        description:
          - The version to burn for a PSID, instead of the newest.
          - 'Takes: mapping. Default: not set.'
        type: raw
      rdma_firmware_downgrade:
        description:
          - Whether to burn an image that is older than the card's firmware.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_firmware_non_failsafe:
        description:
          - Whether to burn when a power cut during the burn would leave the card unable to boot.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_firmware_without_backup:
        description:
          - Whether to burn a card after the backup of its flash has failed.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_firmware_psid_change:
        description:
          - Maps a card's PSID to the PSID of the image that it gets. No other card is cross-flashed.
          - 'Takes: mapping. Default: not set.'
        type: raw
      rdma_activation_reset_shared:
        description:
          - The PCI addresses of BlueField and multi-host cards that may be reset, although that also takes down
            their Arm side or their other hosts.
          - 'Takes: list of texts. Default: not set.'
        type: raw
      rdma_activation_foreign_settings:
        description:
          - Whether a reset or a reboot may also load a card setting that somebody else has left pending.
          - 'Takes: refuse or allow. Default: refuse.'
        type: raw
      rdma_card_settings:
        description:
          - Settings of mstconfig or mlxconfig, for the cards that match. A later entry wins.
          - 'Takes: list of mappings with the keys match, settings, others, allow. Default: not set.'
        type: raw
      rdma_driver:
        description:
          - 'The RDMA stack: inbox for the distribution''s, or a version of NVIDIA''s DOCA-OFED. A change reboots
            the host, canaries first. Unset, the host keeps the stack that it has.'
          - 'Takes: mapping with the keys doca, repository, key, key_file, package, or text. Default: not set.'
        type: raw
