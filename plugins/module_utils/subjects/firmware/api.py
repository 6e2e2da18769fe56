"""The contract of the firmware module."""

from typing import Dict, List, NamedTuple, Optional

from ...base.operations import Operation, Upload

# The action of a change. Its target is the card's PCI address.
BURNED = "burn"


class BurnArgs(NamedTuple):
    images: List[Upload]
    cards: List[str]
    versions: Dict[str, str]
    psid_change: Dict[str, str]
    downgrade: str
    non_failsafe: str
    without_backup: str


class CardFirmware(NamedTuple):
    pci: str
    psid: Optional[str]
    version: Optional[str]
    running: Optional[str]
    pending: bool


class BurnResult(NamedTuple):
    cards: List[CardFirmware] = []  # noqa: RUF012


BURN = Operation("firmware", BurnArgs, BurnResult)
