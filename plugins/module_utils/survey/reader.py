"""The one table of evidence, and the one reader that turns it into all that Linkup knows of a host."""

import copy
from typing import List, NamedTuple, Optional, Tuple

from .. import port_record
from ..drivers import stack
from ..firmware import evidence as firmware
from ..ipoib import evidence as ipoib
from ..kernels import next_boot
from ..opensm import evidence as opensm
from ..probe import installed
from . import adapters, dapl, logs, platforms, system
from .cards import Card
from .dapl import Registry
from .evidence import Evidence
from .ports import Port
from .rows import Command, Row
from .scopes import DEVICES, PCI

TABLE: Tuple[Row, ...] = (
    *system.ROWS,
    *adapters.ROWS,
    *stack.ROWS,
    *next_boot.ROWS,
    *firmware.ROWS,
    *opensm.ROWS,
    *ipoib.ROWS,
    *logs.ROWS,
    *platforms.ROWS,
    *dapl.ROWS,
    *port_record.ROWS,
    *installed.ROWS,
)
TOPICS = sorted({row.topic for row in TABLE if isinstance(row, Command) and row.topic})


class Survey(NamedTuple):
    """Whatever the evidence does not show is None.

    `all_cards` and `all_ports` say whether a card or port that is not listed is really absent.
    `platform` is None for Linux. `left_out` are no ports of the host, and serve only to say so.
    """

    system: system.System
    cards: List[Card]
    ports: List[Port]
    stack: stack.Stack
    firmware: firmware.Facts
    opensm: opensm.Facts
    ipoib: ipoib.Facts
    kernels: next_boot.Facts
    logs: logs.Logs
    platform: Optional[platforms.Platform]
    all_cards: bool
    all_ports: bool
    dapl: Optional[Registry] = None
    record: Optional[port_record.Record] = None
    probe_digest: Optional[str] = None
    left_out: List[Port] = []  # noqa: RUF012


def read_survey(evidence: Evidence) -> Survey:
    platform = platforms.read_platform(evidence)
    if platform:
        # The table's paths are those of Linux, so their absence says nothing here.
        evidence = copy.copy(evidence)
        evidence.complete, evidence.searched = False, []
    running = system.read_system(evidence)
    found = adapters.read_adapters(evidence)
    return Survey(
        system=running,
        cards=found.cards,
        ports=found.ports or platforms.read_ports(evidence),
        stack=stack.read_stack(evidence, running),
        firmware=firmware.read(evidence, running, found),
        opensm=opensm.read(evidence, running, found),
        ipoib=ipoib.read(evidence),
        kernels=next_boot.read(evidence, running),
        logs=logs.read_logs(evidence),
        platform=platform,
        all_cards=evidence.was_searched(PCI),
        all_ports=evidence.was_searched(DEVICES),
        dapl=dapl.read_registry(evidence),
        record=port_record.read_record(evidence),
        probe_digest=installed.read_digest(evidence),
        left_out=found.left_out,
    )
