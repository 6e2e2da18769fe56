"""What this package adds to a run."""

from ..subject import Fault, Subject
from . import rules

_NEEDS_A_LINK = (
    "no-subnet-manager",
    "sm-bind-failed",
    "link-degraded",
    "pkey-missing",
    "ipoib-missing",
    "probe-failed",
)

SUBJECT = Subject(
    host_rules=(rules.missing_ports, rules.links_down, rules.slow_links, rules.slow_slots),
    faults=(
        Fault(
            "port-not-found",
            "An entry of rdma_ports matches no port of the host. Either the entry is meant for other hosts, or a card "
            "is missing. Device names change between releases, so match by pci, guid or model.",
        ),
        Fault(
            "link-polling",
            "The port hears no partner. The cable is out or bad, or the far end is off, disabled or in Ethernet mode; "
            "the host alone cannot tell which. A subnet manager does not help.",
            _NEEDS_A_LINK,
        ),
        Fault("port-disabled", "The port was switched off, usually with ibportstate.", _NEEDS_A_LINK),
        Fault(
            "ethernet-link-down",
            "A RoCE port follows its network interface, and that is down or has no carrier.",
            (*_NEEDS_A_LINK, "roce-gid-unusable"),
        ),
        Fault(
            "link-degraded",
            "The link trained below min_rate. A damaged or older cable is the usual cause, then the switch port.",
            ("probe-slow",),
        ),
        Fault(
            "pcie-degraded",
            "The card's PCIe link is slower or narrower than the card allows, which may cap its throughput.",
            ("probe-slow",),
        ),
    ),
)
