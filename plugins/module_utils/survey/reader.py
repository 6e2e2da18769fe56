"""The one table of evidence, and the one reader that turns it into all that Linkup knows of a host."""

from typing import List, NamedTuple, Tuple

from ..drivers import stack
from ..firmware import evidence as firmware
from ..ipoib import evidence as ipoib
from ..kernels import next_boot
from ..opensm import evidence as opensm
from . import adapters, system
from .cards import Card
from .evidence import Evidence
from .ports import Port
from .rows import Command, Row

TABLE: Tuple[Row, ...] = (
    *system.ROWS,
    *adapters.ROWS,
    *stack.ROWS,
    *next_boot.ROWS,
    *firmware.ROWS,
    *opensm.ROWS,
    *ipoib.ROWS,
)
TOPICS = sorted({row.topic for row in TABLE if isinstance(row, Command) and row.topic})


class Survey(NamedTuple):
    """Whatever the evidence does not show is None."""

    system: system.System
    cards: List[Card]
    ports: List[Port]
    stack: stack.Stack
    firmware: firmware.Facts
    opensm: opensm.Facts
    ipoib: ipoib.Facts
    kernels: next_boot.Facts


def read_survey(evidence: Evidence) -> Survey:
    running = system.read_system(evidence)
    found = adapters.read_adapters(evidence)
    return Survey(
        system=running,
        cards=found.cards,
        ports=found.ports,
        stack=stack.read_stack(evidence, running),
        firmware=firmware.read(evidence, running, found),
        opensm=opensm.read(evidence, running, found),
        ipoib=ipoib.read(evidence, running, found),
        kernels=next_boot.read(evidence, running),
    )
