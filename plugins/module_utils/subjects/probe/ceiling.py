"""How fast a port should be, given its link and its way to the processor."""

from typing import NamedTuple, Optional, Sequence

from ...base.finding import WARNING, Finding
from .targets import Target

SLOW_BELOW = 0.75
# What is left beside the headers of 256-byte PCIe packets, and of the link's own packets at the smallest usual MTU.
_PCIE_PAYLOAD = 0.85
_LINK_PAYLOAD = 0.92
# InfiniBand up to QDR is named by its signalling rate, of which 8 bits in 10 are data.
_FASTEST_8B10B = 40


class Ceiling(NamedTuple):
    gbps: float
    set_by: str


def ceiling_of(target: Target, busy: Sequence[Target]) -> Optional[Ceiling]:
    """`busy` are all the ports probed at that time. None for a software device, whose rate is made up."""
    port = target.port
    if port.card is None:
        return None
    ceilings = []
    if port.rate_gbps:
        coding = 0.8 if port.is_infiniband and port.rate_gbps <= _FASTEST_8B10B else 1
        ceilings.append(Ceiling(port.rate_gbps * coding * _LINK_PAYLOAD, f"a link of {port.rate_gbps:g} Gb/s"))
    speed, width = target.pcie.speed_gts, target.pcie.width
    if speed and width:
        sharing = sum(other.port.card == port.card for other in busy)
        slot = f"PCIe at {speed:g} GT/s x{width}" + (f", shared by {sharing} ports" if sharing > 1 else "")
        ceilings.append(Ceiling(target.pcie.gbps * _PCIE_PAYLOAD / sharing, slot))
    return min(ceilings, default=None)


def too_slow(subject: str, gbps: float, wanted: str) -> Finding:
    fix = "probe again while the host is idle; then check the IOMMU mode, PCIe ACS and the BIOS's power profile"
    return Finding("probe-slow", subject, f"WRITEs moved {gbps:.3g} Gb/s", wanted, fix, WARNING)


def check_speed(subject: str, gbps: float, ceiling: Ceiling) -> Optional[Finding]:
    least = ceiling.gbps * SLOW_BELOW
    return too_slow(subject, gbps, f"at least {least:.0f} Gb/s on {ceiling.set_by}") if gbps < least else None
