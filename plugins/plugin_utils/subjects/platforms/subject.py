"""What the subject platforms adds to a run."""

from ...core.subject import Fault, Subject
from . import rules

SUBJECT = Subject(
    name="platforms",
    host_rules=(rules.esxi_drivers, rules.illumos_drivers, rules.illumos_opensm),
    faults=(
        Fault(
            "esxi-driver-conflict",
            "Mellanox OFED 1.8 for ESXi, which has InfiniBand, is installed beside ESXi's own mlx4 drivers, which have "
            "only Ethernet. It works only once those are removed.",
            ("port-not-found", "ethernet-link-down", "sm-bind-failed"),
        ),
        Fault(
            "driver-not-attached",
            "illumos sees the card and has no driver on it. The hermon or tavor package is missing, or binds another "
            "name than the card's, or the card is newer than ConnectX-2.",
            ("port-not-found",),
        ),
        Fault(
            "sm-platform-unsupported",
            "opensm looks for its device where Linux has it, and illumos has it elsewhere. One user who corrected the "
            "path crashed the kernel. The links work with a subnet manager on another host.",
            ("umad-missing", "sm-bind-failed"),
        ),
    ),
)
