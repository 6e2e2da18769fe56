"""Holds an interface against the kernel, and words what is wrong."""

from typing import Optional, Sequence

from ...base.finding import ERROR, WHOLE_HOST, Finding
from ...devices.ports import Port
from .facts import Facts
from .interface import Interface
from .links import Link
from .managers.choice import MANAGERS
from .request import DATAGRAM, HEADER_BYTES


def port_name(ports: Sequence[Port], guid: Optional[str]) -> str:
    return next((port.name for port in ports if guid and port.guid == guid), WHOLE_HOST)


def spell(interface: Interface) -> str:
    partition = f"P_Key {interface.pkey:#06x}" if interface.pkey else ""
    mtu = f"MTU {interface.mtu}" if interface.mtu else ""
    return ", ".join(filter(None, [*(interface.addresses or ["no address"]), partition, interface.mode, mtu]))


def shortfall(interface: Interface, facts: Facts, ports: Sequence[Port]) -> Optional[Finding]:
    """Addresses that others have added, such as a cluster's floating one, are no fault."""
    link, manager = facts.link_of(interface), MANAGERS[interface.manager]
    fix = f"run linkup.rdma.provision; if that does not help, read the log of {manager.title}"
    if link is None:
        seen = f"{interface.name} does not exist"
    elif link.up is False:
        seen = f"{link.name} is down"
    elif manager.waits_for_carrier and not link.carrier:
        return None
    elif link.mode not in (None, interface.mode):
        seen = f"{link.name} is in {link.mode} mode"
    elif link.addresses is not None and not set(interface.addresses) <= set(link.addresses):
        seen = f"{link.name} has {', '.join(link.addresses) or 'no address'}"
    # Until it has joined, an interface does not know its network's MTU.
    elif link.carrier and link.mtu and interface.mtu and link.mtu != interface.mtu:
        seen = f"{link.name} has MTU {link.mtu}"
        if interface.mode == DATAGRAM and link.mtu < interface.mtu:
            fix = (
                f"provision; if the MTU stays, the partition's is {link.mtu + HEADER_BYTES}: "
                "raise its ipoib.mtu and restart opensm, which a reload does not replace, or lower this mtu"
            )
    else:
        return None
    return Finding("ipoib-not-configured", port_name(ports, interface.guid), seen, spell(interface), fix)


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


def duplicate(subject: str, seen: str) -> Finding:
    return Finding("ipoib-address-duplicate", subject, seen, "each address once", "give one of them another address")
