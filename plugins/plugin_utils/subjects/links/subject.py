"""The faults of ports, cables and slots."""

from ...core.subject import Fault, Subject
from . import counters, fabrics, forecast, rules

_NEEDS_A_LINK = (
    "no-subnet-manager",
    "sm-bind-failed",
    "link-degraded",
    "pkey-missing",
    "ipoib-missing",
    "probe-failed",
)

SUBJECT = Subject(
    name="links",
    fixes=forecast.fixes,
    host_rules=(
        rules.unusable_record,
        rules.missing_ports,
        rules.unfit_ports,
        rules.links_down,
        rules.slow_or_changed_links,
        rules.slow_slots,
    ),
    cluster_rules=(rules.slow_siblings, counters.unstable_links, fabrics.wrong_fabrics),
    faults=(
        Fault(
            "port-record-unreadable",
            "The host's record of its proven ports, /var/lib/linkup/ports.json, is damaged, closed to this user or "
            "from a newer Linkup. Without it, a lost card or a pulled cable could pass for a spare.",
        ),
        Fault(
            "port-record-not-saved",
            "The host's file system is read-only, so provision could not leave the record of proven ports or "
            "linkup-probe there. Without the record, only rdma_ports tells a lost card or cable from a spare.",
        ),
        Fault(
            "device-renamed",
            "rdma_ports names a device that is not there, while one that fits otherwise is. udev's rules and the order "
            "of probing both change names, as from mlx5_0 to ibp65s0. A PCI address or a GUID stays. "
            "Or a proven port has taken the name or the address of an excluded one, and would pass for unused.",
        ),
        Fault(
            "port-not-found",
            "A port that provision has proven is gone, or an entry of rdma_ports does not match as many ports as it "
            "should. A card has failed or was removed, or the entry is meant for other hosts. A proven port stays "
            "wanted until rdma_ports gives it state: unused.",
        ),
        Fault(
            "port-without-rdma",
            "A port that rdma_ports names, that provision has proven, or that is the host's only one cannot carry "
            "RDMA. RoCE is off, the card is in switchdev mode, or it is a ConnectX-8's SMI device or the card that "
            "manages an HGX board's NVSwitches.",
            ("ethernet-link-down", "cable-error"),
        ),
        Fault(
            "bond-member-down",
            "The ports of a bonded card share one RDMA device, and one of them has no link. The device stays ACTIVE, "
            "with less bandwidth and no redundancy.",
            ("probe-slow",),
        ),
        Fault(
            "cable-error",
            "The card says that its cable is unplugged, faulty, too hot or draws too much power. On a spare port only "
            "a faulty cable is reported, as a warning.",
            ("link-polling", "port-disabled", "ethernet-link-down"),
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
            "wrong-fabric",
            "Ports that share a name in rdma_ports, an IP subnet, or the fabric that they had at the last provision, "
            "are on two InfiniBand fabrics. Usually two cables of a host are swapped, such as compute and storage. "
            "A fabric that has lost the links between its switches looks the same.",
            (
                "link-degraded",
                "pkey-missing",
                "pkey-unexpected",
                "sm-not-running",
                "peer-unreachable",
                "peer-not-found",
            ),
        ),
        Fault(
            "link-degraded",
            "The link trained below min_rate, or below its rate at the last provision. A damaged or older cable is the "
            "usual cause, then the switch port. With neither to go by, a link that is slower than most similar ports "
            "of its host gets a warning.",
            ("probe-slow",),
        ),
        Fault(
            "link-unstable",
            "The port's error counters grew during a run or a soak: the link drops or corrupts packets. A dirty, bent "
            "or worn cable is the usual cause. Counters that are merely high may be old, and give only a note.",
            ("probe-slow",),
        ),
        Fault(
            "pcie-degraded",
            "The card's PCIe link, or one between it and the processor, is slower or narrower than it could be. That "
            "may cap the card's throughput.",
            ("probe-slow",),
        ),
    ),
)
