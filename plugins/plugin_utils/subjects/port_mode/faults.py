"""The faults of port modes."""

from ...core.subject import Fault

_PENDING = "firmware-pending-reset"
_MISMATCH = "port-mode-mismatch"
_NO_LINK = ("link-polling", "ethernet-link-down")

FAULTS = (
    Fault(
        "port-mode-unsupported",
        "The card cannot speak the protocol that rdma_ports asks for. An Ethernet-only card has the same PCI id as a "
        "VPI one, and no setting makes it InfiniBand. It can still do RDMA, as RoCE, with no subnet manager.",
        (_MISMATCH, _PENDING, "sm-bind-failed", "no-subnet-manager"),
    ),
    Fault("port-mode-set-failed", "The card or its driver did not take the new port mode.", (_MISMATCH,)),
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
