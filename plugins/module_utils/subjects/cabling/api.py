"""The contract of the cables module, and the facts that other subjects may read."""

from typing import Dict, List, NamedTuple

from ...base.operations import Operation
from .facts import CABLING_FACTS, FarEnd
from .mstlink import CABLE_TOPIC, Cable

__all__ = ["CABLE_TOPIC", "CABLING_FACTS", "Cable", "FarEnd"]


class ReadCablesArgs(NamedTuple):
    functions: List[str]


class ReadCablesResult(NamedTuple):
    """By PCI function. One is absent if mstlink is missing or gave no reading."""

    cables: Dict[str, Cable] = {}  # noqa: RUF012


READ_CABLES = Operation("cables", ReadCablesArgs, ReadCablesResult, read_only=True)
