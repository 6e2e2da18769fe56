"""The finding codes of RoCE addresses and QoS."""

from ...core.subject import Fault

_UNFINISHED = ("roce-not-configured", "roce-gid-unusable")

FAULTS = (
    Fault(
        "roce-missing",
        "An entry of rdma_roce has no port: the card is gone, the match is wrong, or the port is in InfiniBand mode. "
        "None of the host's rails is changed.",
        _UNFINISHED,
    ),
    Fault(
        "roce-manager-unsupported",
        "No network manager that Linkup knows is running, or the one that runs cannot configure the rail.",
        _UNFINISHED,
    ),
    Fault(
        "roce-conflict",
        "Something other than Linkup configures the interface, or an entry of rdma_roce does not say which port it "
        "means. Linkup takes an interface over only with rdma_roce_adopt, and never a bond or its member.",
        _UNFINISHED,
    ),
    Fault(
        "roce-address-duplicate",
        "Two interfaces have, or would have, one address. Connections then reach either of them at random.",
        _UNFINISHED,
    ),
    Fault(
        "roce-cuts-connection",
        "The port carries the host's default route or Ansible's connection, or a new subnet or route would draw that "
        "connection to it, so nothing was changed. rdma_roce_management_link: allow permits the change.",
        (*_UNFINISHED, "roce-qos-differs"),
    ),
    Fault(
        "roce-rollback-pending",
        "A change to the management link failed, or the controller did not come back to confirm it. The host undoes "
        "it by itself within a few minutes. Until then Linkup changes no rail there.",
        _UNFINISHED,
    ),
    Fault(
        "roce-not-configured",
        "A rail is down, or lacks the address, VLAN, MTU, route, rule or ARP setting that its entry or its file gives "
        "it. Without its own routes and ARP settings, a rail's traffic uses another rail.",
        ("roce-gid-unusable",),
    ),
    Fault(
        "roce-dcbx-owned",
        "lldpad or the card's firmware negotiates DSCP trust and PFC with the switch (DCBX), and would overwrite what "
        "Linkup sets. So Linkup sets only the ToS and ECN. It is an error if the rest differs from rdma_roce_qos.",
    ),
    Fault(
        "roce-qos-unsupported",
        "A part of rdma_roce_qos cannot be set on this port. It is an error if a physical card cannot be made "
        "lossless. A virtual function or Soft-RoCE gets only the ToS, which is a warning.",
    ),
    Fault(
        "roce-pfc-without-tos",
        "PFC is on for one priority, and RDMA data goes out on another. That is worse than no PFC, because turning it "
        "on has turned global pause off. Programs that set their own ToS are not affected.",
    ),
    Fault(
        "roce-qos-differs",
        "The ToS, DSCP trust and map, PFC, ECN, CNP marking or cable length differs from rdma_roce_qos, or from what "
        "the host applies at boot. A common cause is `ethtool -A`, which turns PFC off without a word.",
    ),
)
