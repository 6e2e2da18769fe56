"""The faults of firmware and of its tools, from the bottom layer up."""

from ...core.subject import Fault

_OUTDATED = "firmware-outdated"
_PENDING = "firmware-pending-reset"
_MISMATCH = "port-mode-mismatch"
_TOOL_IS_NO_USE = (_OUTDATED, _MISMATCH)

FAULTS = (
    Fault(
        "firmware-not-booting",
        "The flash holds no firmware that boots, or the card is already in flash recovery. A burn that was not "
        "failsafe was cut short. While the old firmware still runs, do not reboot. Recovery needs the card's GUIDs and "
        "MACs, which the finding quotes from Linkup's journal, and must be done by hand.",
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
        "Under Secure Boot the kernel denies the firmware tools access to the card. Their message may mention a "
        "semaphore, but no lock is held.",
        _TOOL_IS_NO_USE,
    ),
    Fault(
        "flash-locked",
        "Another program or the BMC is updating the card or holds its flash semaphore, or died doing so. Linkup "
        "never clears the lock, since that would ruin a burn that is under way.",
        _TOOL_IS_NO_USE,
    ),
    Fault(
        "fw-tool-unsupported",
        "The tool is too new for the card. mstflint 4.21 dropped ConnectX-2, and mstconfig 4.26 dropped ConnectX-3. "
        ""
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
    Fault(_OUTDATED, "The card's flash does not hold the image that the inventory has for it."),
)
