"""The faults of card settings."""

from ...core.subject import Fault

_MISMATCH = "card-setting-mismatch"

FAULTS = (
    Fault(
        "card-setting-invalid",
        "The card does not offer a setting of rdma_card_settings, does not take its value, or the setting contradicts "
        "rdma_ports. No setting is written on any host until that is corrected.",
        (_MISMATCH,),
    ),
    Fault(
        "card-setting-dangerous",
        "A setting that would change can cut the host off or stop its boot, which shows only after the reset. "
        "No setting is written on any host until the entry's allow names it, or it is removed.",
        (_MISMATCH,),
    ),
    Fault(
        "card-setting-failed",
        "The card refused a setting, as it does a value above its limit or values that conflict. Linkup has put the "
        "earlier values back, unless the finding says otherwise.",
        (_MISMATCH,),
    ),
    Fault(_MISMATCH, "A setting of the card is not the one that rdma_card_settings, or vfs in rdma_ports, asks for."),
    Fault(
        "card-setting-unmatched", "An entry of rdma_card_settings matches no card of any host, and so has no effect."
    ),
    Fault(
        "card-settings-differ",
        "A card runs with other settings than most cards of its PSID. That need not be a fault. If only the other "
        "cards work, or are faster, look here first.",
    ),
)
