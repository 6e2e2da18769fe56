"""Reads a RoCE LAG: the ports of a bonded mlx5 card share the RDMA device of one function."""

from typing import List, NamedTuple, Optional, Tuple

from ..evidence.evidence import Evidence
from ..evidence.rows import FUNCTION, Links, Texts
from ..evidence.scopes import PCI

_INTERFACE = f"{PCI}/{{pci}}/net/*"
_STATUS = "bonding_slave/mii_status"

ROWS = (Texts((f"{_INTERFACE}/{_STATUS}",), each=FUNCTION), Links((f"{_INTERFACE}/master",), each=FUNCTION))


class Member(NamedTuple):
    pci: str
    connector: int
    netdev: str
    up: bool


def read_members(evidence: Evidence, pci: str) -> Optional[List[Member]]:
    """The card's ports that stand behind this function's device. None unless there are several."""
    own = _bonded(evidence, pci)
    if own is None:
        return None
    members = []
    for number in range(8):
        function = f"{pci[:-1]}{number}"
        found = _bonded(evidence, function)
        has_own_device = function != pci and evidence.children(f"{PCI}/{function}/infiniband")
        if found and found[0] == own[0] and not has_own_device:
            status = evidence.value(f"{PCI}/{function}/net/{found[1]}/{_STATUS}")
            members.append(Member(function, number + 1, found[1], status == "up"))
    return members if len(members) > 1 else None


def _bonded(evidence: Evidence, pci: str) -> Optional[Tuple[Optional[str], str]]:
    """The bond, and the function's interface in it."""
    for name in evidence.children(f"{PCI}/{pci}/net"):
        if evidence.value(f"{PCI}/{pci}/net/{name}/{_STATUS}"):
            return evidence.links.get(f"{PCI}/{pci}/net/{name}/master"), name
    return None
