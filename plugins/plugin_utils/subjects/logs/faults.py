"""The faults that only a log shows."""

from ...core.subject import Fault
from .tools import NOT_UNDERSTOOD

_NO_LINK = ("link-polling", "port-disabled", "ethernet-link-down", "no-active-port")

FAULTS = (
    Fault(
        "card-overheated",
        "The card reports a high temperature. It slows down, and then shuts off until the host is power-cycled. "
        "Cards made for servers have no fan of their own, and overheat in a desktop case.",
        ("card-unhealthy",),
    ),
    Fault(
        "card-unhealthy",
        "The card's firmware reports an internal or a hardware error, or its heartbeat has stopped. Only the vendor "
        "can decode ext_synd. On a card that works again it is a warning.",
        (*_NO_LINK, "driver-probe-failed", "link-flapping"),
    ),
    Fault(
        "no-rdma-device",
        "A program found no RDMA device, and the text does not say why: no card, no driver, no provider, or a "
        "container without /dev/infiniband. linkup doctor on that host tells which.",
    ),
    Fault(
        "roce-no-netdev",
        "A RoCE port has no network interface in this namespace, and so no GID. Its Ethernet driver is not loaded, or "
        "a container was given the device without one of its interfaces.",
        ("ethernet-link-down", "roce-gid-unusable"),
    ),
    Fault(
        "no-active-port",
        "A program found a device, but no ACTIVE port on it. The text does not say whether the port lacks a link or a "
        "subnet manager. ibstat does.",
    ),
    Fault(
        "link-flapping",
        "One port loses its link again and again, even if it is ACTIVE now. The usual cause is a bad or dirty cable.",
        ("link-unstable",),
    ),
    Fault(
        "roce-congestion",
        "A RoCE network drops packets under load: sequence errors and timeouts grow between two readings. "
        "Check PFC and ECN, on the hosts and on the switches.",
    ),
    Fault(
        "gpudirect-unavailable",
        "GPU memory cannot be registered with the card: neither DMA-BUF nor a peer-memory module serves it.",
    ),
    Fault(
        "gpudirect-blocked",
        "GPU memory can be registered, but the card's access to it fails or goes through the processor. "
        "The usual cause is PCIe ACS on a bridge between the two, or the IOMMU.",
    ),
    Fault(
        "sriov-unavailable",
        "Virtual functions cannot be made, because SR-IOV is off in the card's firmware or in the BIOS.",
    ),
    Fault(
        "sm-disabled-port",
        "opensm was started on a port that may not hold a subnet manager: its capability mask has IsSMdisabled "
        "(0x400), as on the host side of a BlueField. The bit does no harm where the SM runs elsewhere.",
        ("sm-bind-failed", "no-subnet-manager", "port-not-activated"),
    ),
    Fault(
        "sm-receive-loop",
        "opensm's reads from its umad device return at once and empty, so it takes a whole processor and floods "
        "its log with ERR 5404. It was reported of an opensm rebuilt for ESXi, and no cure is known.",
        ("sm-bind-failed", "no-subnet-manager", "port-not-activated"),
    ),
    Fault(
        NOT_UNDERSTOOD,
        "A pasted text has an error of a program that Linkup reads, but none that names a cause. The host's "
        "verdict is unknown, whatever else the text shows.",
    ),
)
