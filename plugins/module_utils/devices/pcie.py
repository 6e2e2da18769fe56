"""Reads the PCIe links between a card and the processor."""

from typing import NamedTuple, Optional

from ..evidence import values
from ..evidence.evidence import Evidence
from ..evidence.rows import FLASH, FUNCTION, Texts
from ..evidence.scopes import PCI

FILES = ("current_link_speed", "current_link_width", "max_link_speed", "max_link_width")
# In sysfs a function's directory is inside its bridge's. The first bridge is only the far end of the card's own link.
# Seven reach the root port through three switches.
_BRIDGES = tuple("/.." * steps for steps in range(2, 8))

ROWS = (
    Texts(tuple(f"{PCI}/{{pci}}/{name}" for name in FILES), each=FUNCTION),
    Texts(tuple(f"{PCI}/{{pci}}{bridge}/{name}" for bridge in _BRIDGES for name in FILES), each=FLASH),
)


class PcieLink(NamedTuple):
    speed_gts: Optional[float] = None
    width: Optional[int] = None
    max_speed_gts: Optional[float] = None
    max_width: Optional[int] = None

    @property
    def gbps(self) -> float:
        """Without the line code's share. 0 if it is not known."""
        speed = self.speed_gts or 0
        coding = 8 / 10 if speed <= 5 else 128 / 130 if speed <= 32 else 242 / 256
        return speed * (self.width or 0) * coding

    @property
    def is_below_maximum(self) -> bool:
        speed, width, max_speed, max_width = self
        return bool(speed and width and max_speed and max_width and (speed < max_speed or width < max_width))

    @property
    def matches_the_fastest_slots(self) -> bool:
        """A ConnectX-8 on a GPU baseboard has PCIe 6 to its GPU, and by design no more than this to the processor."""
        return self.gbps >= PcieLink(32, 16).gbps


def read_link(evidence: Evidence, pci: str, bridge: str = "") -> PcieLink:
    speed, width, max_speed, max_width = (evidence.value(f"{PCI}/{pci}{bridge}/{name}") for name in FILES)
    return PcieLink(
        values.leading_number(speed), values.integer(width), values.leading_number(max_speed), values.integer(max_width)
    )


def read_bottleneck(evidence: Evidence, pci: str) -> Optional[PcieLink]:
    """The narrowest link further up, if it is narrower than the card's own. Of its two ends, the more capable."""
    own = read_link(evidence, pci).gbps
    above = (read_link(evidence, pci, bridge) for bridge in _BRIDGES)
    narrower = (link for link in above if 0 < link.gbps < own)
    return min(narrower, key=lambda link: (link.gbps, not link.is_below_maximum), default=None)
