"""Link widths and speeds, and the least that each kind of device can do."""

import functools
from typing import NamedTuple

# In Gb/s for one lane, from the slowest to the fastest.
LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
_RANKS = {speed: rank for rank, speed in enumerate(LANE_GBPS)}
# iblinkinfo prints the signalling rate, of which the whole part tells the speed.
_SIGNALLED = {2: "SDR", 5: "DDR", 10: "QDR", 14: "FDR", 25: "EDR", 53: "HDR", 106: "NDR", 212: "XDR"}

# By device ID, the rate of the slowest model, or of a split port. One ID covers models of several speeds.
_LEAST_GBPS = {
    0xBD36: 40,  # InfiniScale IV
    0xC738: 40,  # SwitchX
    0xCB20: 100,  # Switch-IB
    0xCF08: 100,  # Switch-IB 2
    0xD2F0: 100,  # Quantum
    0xD2F2: 200,  # Quantum-2
    0x673C: 40,  # ConnectX-2
    0x1003: 40,  # ConnectX-3
    0x1011: 56,  # Connect-IB
    0x1013: 56,  # ConnectX-4
    0x1017: 100,  # ConnectX-5
    0x1019: 100,  # ConnectX-5 Ex
    0x101B: 100,  # ConnectX-6
    0x1021: 200,  # ConnectX-7
}


class Rate(NamedTuple):
    width: int
    speed: str

    def __str__(self) -> str:
        return f"{self.width}X {self.speed} ({self.gbps:g} Gb/s)"

    @property
    def gbps(self) -> float:
        return self.width * LANE_GBPS[self.speed]

    @property
    def order(self) -> tuple[float, int]:
        """Sorts rates. FDR10 is faster than QDR, at the same nominal rate."""
        return self.gbps, _RANKS[self.speed]


@functools.lru_cache(maxsize=256)
def parse_rate(width: str | None, speed: str | None) -> Rate | None:
    """None for a width or speed that the tool did not know."""
    return Rate(int(width), speed) if width in ("1", "2", "4", "8", "12") and speed in LANE_GBPS else None


def speed_of(signalled: str) -> str | None:
    """Names a speed as iblinkinfo prints it, such as "53.125 Gbps"."""
    whole = signalled.strip().partition(" ")[0].partition(".")[0]
    return "FDR10" if "FDR10" in signalled else _SIGNALLED.get(int(whole)) if whole.isdecimal() else None


def least_gbps(one_device: int, other_device: int) -> float:
    """The rate that these two devices reach together, whichever models they are. 0 if that is not known."""
    low, high = sorted(_LEAST_GBPS.get(device, 0) for device in (one_device, other_device))
    # New devices drop old speeds, and then meet an old device only at SDR.
    return low if high <= 2 * low else 0
