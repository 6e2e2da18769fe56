"""The faults of firmware, port modes and their activation, from the bottom layer up."""

from ...core.subject import Fault

_OUTDATED = "firmware-outdated"
_PENDING = "firmware-pending-reset"
_MISMATCH = "port-mode-mismatch"
_NO_LINK = ("link-polling", "ethernet-link-down")
_TOOL_IS_NO_USE = (_OUTDATED, _MISMATCH)

FAULTS = (
    Fault(
        "firmware-not-booting",
        "The flash holds no firmware that boots, or the card is already in flash recovery. A burn that was not "
        "failsafe was cut short. While the old firmware still runs, do not reboot. Recovery needs the card's GUIDs and "
        "MACs, which the finding quotes from Linkup's journal, and is left to a person.",
        (
            "driver-probe-failed",
            "port-not-found",
            "fw-tool-failed",
            "firmware-burn-failed",
            "activation-lost-link",
            _OUTDATED,
        ),
    ),
    Fault(
        "firmware-identity-changed",
        "After a burn, the flash has other GUIDs or MACs than the journal noted before it. Linkup does not load it.",
        (_PENDING,),
    ),
    Fault(
        "fw-tool-missing",
        "Neither mstflint nor NVIDIA's MFT is installed on the host, or a reset needs setpci.",
        _TOOL_IS_NO_USE,
    ),
    Fault(
        "kernel-lockdown",
        "Under Secure Boot the kernel denies the firmware tools access to the card. They may speak of a semaphore, "
        "but no lock is held.",
        _TOOL_IS_NO_USE,
    ),
    Fault(
        "flash-locked",
        "Another program or the BMC is updating the card or holds its flash semaphore, or died doing so. Linkup never "
        "forces it open, since that would ruin a burn that is under way.",
        _TOOL_IS_NO_USE,
    ),
    Fault(
        "fw-tool-unsupported",
        "The tool is too new for the card. mstflint 4.21 discarded ConnectX-2, and mstconfig 4.26 discarded ConnectX-3. "
        "The card is fine, and its port modes need neither tool.",
        _TOOL_IS_NO_USE,
    ),
    Fault("fw-tool-outdated", "The tool is older than the card, and does not know its chip.", _TOOL_IS_NO_USE),
    Fault("fw-tool-failed", "A firmware tool failed for a reason that the finding quotes.", _TOOL_IS_NO_USE),
    Fault(
        "firmware-image-invalid",
        "An image is damaged, cut short or too large, or two images differ for one PSID and version. None is burned.",
        (_OUTDATED,),
    ),
    Fault("firmware-image-missing", "No image fits the card, so it is left alone.", (_OUTDATED,)),
    Fault(
        "psid-mismatch",
        "There are images for the card's chip, but not for its board. Cards from Dell, HPE or Lenovo have their own "
        "PSIDs and their own images. Cross-flashing needs an entry in rdma_firmware_psid_change.",
        (_OUTDATED,),
    ),
    Fault(
        "firmware-downgrade-refused",
        "The card's firmware is newer than the image. That is a warning, or an error if the version is pinned.",
        (_OUTDATED,),
    ),
    Fault(
        "firmware-not-failsafe",
        "The burn would overwrite the only copy of the firmware, as the vendor's images for some ConnectX-3 cards do.",
        (_OUTDATED,),
    ),
    Fault(
        "firmware-backup-failed",
        "The flash could not be saved before the burn, as when the disk is full. The card is not burned, unless "
        "rdma_firmware_without_backup allows it, which makes this a warning.",
        (_OUTDATED,),
    ),
    Fault(
        "firmware-burn-failed",
        "The flash does not hold the image after the burn. After a failsafe burn the old firmware is intact, and the "
        "next run tries again. Cards with secure firmware refuse images that are unsigned or too old.",
        (_OUTDATED,),
    ),
    Fault(
        "port-mode-unsupported",
        "The card cannot speak the protocol that rdma_ports asks for. An Ethernet-only card has the same PCI id as a "
        "VPI one, and no setting makes it InfiniBand. It can still do RDMA, as RoCE, with no subnet manager.",
        (_MISMATCH, _PENDING, "sm-bind-failed", "no-subnet-manager"),
    ),
    Fault("port-mode-set-failed", "The card or its driver did not take the new port mode.", (_MISMATCH,)),
    Fault("drain-failed", "The drain command failed, so no card was restarted.", (_PENDING, _MISMATCH)),
    Fault(
        "reset-cuts-connection",
        "Ansible reaches the host through the card, so a reset would cut the run off before it could read back.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-card-in-use",
        "A process, a mount, block storage or a virtual machine uses RDMA, and would lose it in a reset. Or the card "
        "has virtual functions, or a running opensm keeps mstfwreset from it.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-card-shared",
        "The card is a BlueField or serves several hosts. A reset would also take down its Arm side or its other "
        "hosts, which Linkup can neither drain nor prove. rdma_activation_reset_shared allows it for a card.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-last-manager",
        "The card hosts the fabric's master subnet manager, and no standby answers. Running traffic would go on "
        "without one, but no port could join and no path could be looked up.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-failed", "mstfwreset failed. The card may be without its driver.", (_PENDING, "rdma-driver-not-loaded")
    ),
    Fault("reboot-failed", "The host refused to reboot, or did not come back in time.", (_PENDING,)),
    Fault(
        "activation-not-applied",
        "A reset or a reboot did not load what was staged. Some changes need the card's power to go off. Linkup tries "
        "each means once, so there is no reboot loop.",
        (_PENDING, "power-cycle-needed"),
    ),
    Fault(
        "activation-lost-link",
        "A port had a link or was ACTIVE before its card was restarted, and is not so now. The host stays drained, "
        "and no other card gets the same firmware.",
        (*_NO_LINK, "driver-probe-failed", "port-not-found"),
    ),
    Fault("resume-failed", "The resume command failed. The next run tries it again."),
    Fault(
        _PENDING,
        "New firmware or a new port mode is on the card and waits for a reset or a reboot. Do not burn it again. "
        "It is an error if a wanted port waits for its mode.",
        (_MISMATCH,),
    ),
    Fault("power-cycle-needed", "mstconfig says that neither a reset nor a reboot will load the new port mode."),
    Fault(_OUTDATED, "The card's flash does not hold the image that the inventory has for it."),
    Fault(
        _MISMATCH,
        "The port is in Ethernet mode and InfiniBand is wanted, or the other way round.",
        (*_NO_LINK, "sm-bind-failed", "no-subnet-manager", "ipoib-missing"),
    ),
    Fault(
        "port-mode-not-persistent",
        "The port is in the right mode now, and may not be after the next boot.",
    ),
)
