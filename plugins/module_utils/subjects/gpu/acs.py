"""Finds the bridges whose ACS settings send traffic between a GPU and its card up to the processor."""

from typing import Collection, List, Optional, Sequence, Set

from ...base.finding import WHOLE_HOST, Finding
from .facts import Facts
from .topology import Route

# Request redirect, completion redirect and egress control: the bits that the kernel's pci=disable_acs_redir clears.
REDIRECTING = 0x04 | 0x08 | 0x20


def bridges_on(routes: Sequence[Route]) -> List[str]:
    return sorted({bridge for route in routes for bridge in route.bridges})


def redirecting(facts: Facts, routes: Sequence[Route]) -> List[str]:
    known = (bridge for bridge in bridges_on(routes) if bridge in facts.functions)
    return [bridge for bridge in known if (facts.functions[bridge].acs or 0) & REDIRECTING]


def why_needed(facts: Facts, routes: Sequence[Route]) -> Optional[str]:
    """What relies on ACS on these routes. Without it, a device under such a bridge gets past the IOMMU to its peers."""
    if facts.is_guest:
        return "this host is a virtual machine, whose ACS is the hypervisor's business"
    if facts.data_direct:
        return "this host has Data Direct cards, which need ACS partly on"
    return _guest_under(facts, set(bridges_on(routes)))


def to_restore(facts: Facts, staying_clear: Collection[str]) -> List[str]:
    """The bridges that Linkup has cleared, once a guest relies on one. The kernel still takes them for isolating."""
    cleared = {
        pci
        for pci, bridge in facts.functions.items()
        if bridge.acs is not None and (bridge.acs_before or 0) & ~bridge.acs & REDIRECTING and pci not in staying_clear
    }
    return sorted(cleared) if _guest_under(facts, cleared) else []


def _guest_under(facts: Facts, bridges: Set[str]) -> Optional[str]:
    for functions, reason in ((facts.passed_through, "is given to a guest"), (facts.with_vfs, "has virtual functions")):
        for pci in functions:
            if pci in facts.functions and not bridges.isdisjoint(facts.functions[pci].bridges):
                return f"{pci} {reason}, and ACS keeps guests away from the other devices"
    return None


def refusal(reason: str) -> Finding:
    return Finding(
        "acs-needed", WHOLE_HOST, reason, "a host on which nothing relies on ACS", "set rdma_gpu_acs: report"
    )
