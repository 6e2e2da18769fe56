"""The faults of a reset or a reboot."""

from ...core.subject import Fault

_PENDING = "firmware-pending-reset"
_MISMATCH = "port-mode-mismatch"
_NO_LINK = ("link-polling", "ethernet-link-down")

FAULTS = (
    Fault("drain-failed", "The drain command failed, so no card was restarted.", (_PENDING, _MISMATCH)),
    Fault(
        "reset-cuts-connection",
        "Ansible reaches the host through the card, so a reset would cut the run off before it could read back.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-card-in-use",
        "A process, a mount, block storage or a virtual machine uses RDMA, and would lose it in a reset. Or the card "
        "has virtual functions, or mstfwreset refuses because opensm runs.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "reset-card-shared",
        "The card is a BlueField or serves several hosts. A reset would also take down its Arm side or its other "
        "hosts, which Linkup can neither drain nor prove. rdma_activation_reset_shared allows it for a card.",
        (_PENDING, _MISMATCH),
    ),
    Fault(
        "foreign-setting-pending",
        "Somebody else, or a run that was cut off, has stored a setting for the card's next boot. Linkup does not "
        "reset the card or reboot the host, since no canary has tested that setting. It is a warning until there "
        "is something to load.",
        (_PENDING, _MISMATCH, "card-setting-mismatch"),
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
        "one reset and one reboot for each change, so there is no reboot loop.",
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
        "New firmware, a port mode or a setting is on the card and waits for a reset or a reboot. Do not burn it "
        "again. It is an error if a wanted port waits for its mode.",
        (_MISMATCH,),
    ),
    Fault("power-cycle-needed", "mstconfig says that neither a reset nor a reboot will load the new mode or setting."),
)
