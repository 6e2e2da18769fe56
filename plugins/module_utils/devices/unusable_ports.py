"""Findings about ports that the inventory or the record asks for, and that cannot carry RDMA."""

import os
from typing import List, Optional, Sequence, Tuple

from ..base.finding import Finding
from . import kinds
from .ports import Port
from .selection import PortRequest, Shortfall, WantedPort, fits, is_excluded, names_outright

_WHAT_IT_IS = {
    kinds.MANAGEMENT: "is taken for a management port",
    kinds.IDLE_VF: "is a virtual function that is down",
    kinds.OWN_VF: "is a virtual function that Linkup made",
    kinds.ROCE_OFF: "has RoCE switched off",
    kinds.SWITCHDEV: "is in switchdev mode, where only virtual functions and subfunctions carry RDMA",
    kinds.NVSWITCH: "manages the host's NVSwitches, and is on no fabric",
    kinds.SMI: "carries only the management packets of a multi-plane card",
    kinds.REPRESENTOR: "is a switchdev representor",
}
_NOT_NEEDED = "If it needs no RDMA, give it rdma: false in rdma_ports"
_FIXES = {
    kinds.ROCE_OFF: "devlink dev param set pci/{pci} name enable_roce value true cmode driverinit, then "
    "devlink dev reload pci/{pci}, which takes its interface down for a moment. " + _NOT_NEEDED,
    kinds.SWITCHDEV: "match one of its virtual functions or subfunctions in rdma_ports. " + _NOT_NEEDED,
    kinds.NVSWITCH: "remove it from rdma_ports: Linkup leaves this card to NVIDIA's Fabric Manager",
    kinds.SMI: "match port 1 of the card's other device in rdma_ports",
    kinds.REPRESENTOR: "match another port of the device in rdma_ports",
}


def make_node(node: str) -> str:
    """The fix for a missing verbs device node. The kernel makes one only when its device appears, and udev never."""
    directory, name = os.path.split(node)
    numbers = f"$(tr : ' ' < /sys/class/infiniband_verbs/{name}/dev)"
    return f"mkdir -p {directory} && mknod -m 0666 {node} c {numbers}, or pass it into the container"


def without_rdma(port: Port) -> Finding:
    fix = _FIXES[port.kind].format(pci=port.pci or "ADDRESS")
    return Finding(
        "port-without-rdma", port.name, f"the port {_WHAT_IT_IS[port.kind]}", "a port that carries RDMA", fix
    )


def fault_of(wanted: WantedPort, requests: Sequence[PortRequest]) -> Optional[Finding]:
    # A change to InfiniBand mode is a fix of its own.
    if wanted.port.kind in kinds.WITHOUT_RDMA and wanted.mode != "ib":
        return without_rdma(wanted.port)
    return _members_down(wanted.port, requests)


def explain(
    unmet: Sequence[Shortfall], left_out: Sequence[Port], requests: Sequence[PortRequest]
) -> Tuple[List[Finding], List[Shortfall]]:
    """A finding for each entry that names a port which is left out, and the other shortfalls."""
    findings, others = [], []
    for shortfall in unmet:
        means_one = names_outright(shortfall.match) and not shortfall.exactly
        port = next((port for port in left_out if means_one and fits(shortfall.match, port)), None)
        if port is None:
            others.append(shortfall)
        elif not is_excluded(port, requests):
            findings.append(without_rdma(port))
    return findings, others


def with_uncounted(finding: Finding, unmet: Sequence[Shortfall], ports: Sequence[Port]) -> Finding:
    """Adds to port-not-found why a port that seems to match does not count."""

    def seems_to_match(port: Port) -> bool:
        return any(fits(each.match, port) and port not in each.found for each in unmet)

    reasons = {port.kind: port.name for port in reversed(ports) if port.kind != kinds.DATA and seems_to_match(port)}
    told = "".join(f". {name} does not count: it {_WHAT_IT_IS[kind]}" for kind, name in reasons.items())
    return finding._replace(seen=finding.seen + told)


def _members_down(port: Port, requests: Sequence[PortRequest]) -> Optional[Finding]:
    """The device stays ACTIVE, at the same rate, while any member of its bond is up."""
    down = [each for each in port.members or () if not each.up and not is_excluded(port.as_member(each), requests)]
    if not (down and port.has_link):
        return None
    seen = " and ".join(f"{member.netdev} ({member.pci})" for member in down) + " of the port's bond has no link"
    fix = "check the cable and the switch port. If there is to be no cable, take the interface out of the bond"
    return Finding("bond-member-down", port.name, seen, "a link on every member", fix)
