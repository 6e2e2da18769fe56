"""The findings that only IPoIB interfaces have."""

from ...base.finding import ERROR, Finding
from ...devices.ports import Port
from ...network.links import Link


def missing(port: Port, severity: str = ERROR) -> Finding:
    if port.link_layer == "Ethernet":
        seen, fix = "the port is in Ethernet mode", "set mode: ib in rdma_ports, or match another port in rdma_ipoib"
    else:
        seen, fix = "the port has no IPoIB interface", "modprobe ib_ipoib, or run linkup.rdma.provision"
    return Finding("ipoib-missing", port.name, seen, "an IPoIB interface", fix, severity)


def datagram_only(subject: str, link: Link, asker: str) -> Finding:
    return Finding(
        "ipoib-mode-unsupported",
        subject,
        f"{asker} asks for connected mode, and the driver of {link.name} offers only datagram mode",
        "a mode that the driver offers",
        "use datagram mode with MTU 2044, or 4092 on a partition with an MTU of 4096",
    )


def not_joined(subject: str, link: Link, severity: str = ERROR, logged: str = "") -> Finding:
    partition = f"partition {link.pkey:#06x}" if link.pkey else "its partition"
    return Finding(
        "ipoib-join-failed",
        subject,
        f"the port is ACTIVE and {link.name} is up, but has no carrier" + (f" ({logged})" if logged else ""),
        "a carrier",
        f"give {partition} an IPoIB network whose MTU and rate this port has; see ERR 1B11 or 1B12 in opensm's log",
        severity,
    )
