"""Reads the IPoIB interfaces."""

from typing import NamedTuple, Tuple

from ..survey.adapters import Adapters
from ..survey.evidence import Evidence
from ..survey.rows import Row
from ..survey.system import System

ROWS: Tuple[Row, ...] = ()


class Facts(NamedTuple):
    pass


def read(evidence: Evidence, system: System, adapters: Adapters) -> Facts:
    return Facts()
