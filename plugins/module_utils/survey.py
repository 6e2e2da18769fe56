"""Lists the subjects' facts. Their rows are the one table of evidence, and this is the one reader of it."""

import copy
from typing import Any, Tuple

from .devices import adapters, logs, platforms, port_record, system
from .devices.survey import FactReader, Survey
from .evidence.evidence import Evidence
from .evidence.rows import Command, Row
from .evidence.scopes import DEVICES, PCI
from .maintenance.cards import CARD_FACTS
from .maintenance.reapply.facts import REAPPLY_FACTS
from .subjects.cabling.facts import CABLING_FACTS
from .subjects.driver_stack.facts import STACK_FACTS
from .subjects.drivers.facts import DRIVER_FACTS
from .subjects.gpu.facts import GPU_FACTS
from .subjects.ipoib.facts import IPOIB_FACTS
from .subjects.kernel.facts import KERNEL_FACTS
from .subjects.mpi.facts import MPI_FACTS
from .subjects.opensm.facts import OPENSM_FACTS
from .subjects.probe.facts import PROBE_FACTS
from .subjects.roce.facts import ROCE_FACTS
from .subjects.sriov.facts import SRIOV_FACTS

READERS: Tuple["FactReader[Any]", ...] = (
    CARD_FACTS,
    REAPPLY_FACTS,
    KERNEL_FACTS,
    DRIVER_FACTS,
    OPENSM_FACTS,
    STACK_FACTS,
    IPOIB_FACTS,
    ROCE_FACTS,
    CABLING_FACTS,
    PROBE_FACTS,
    SRIOV_FACTS,
    MPI_FACTS,
    GPU_FACTS,
)

TABLE: Tuple[Row, ...] = (
    *system.ROWS,
    *adapters.ROWS,
    *(row for reader in READERS for row in reader.rows),
    *logs.ROWS,
    *platforms.ROWS,
    *port_record.ROWS,
)
TOPICS = sorted({row.topic for row in TABLE if isinstance(row, Command) and row.topic})


def read_survey(evidence: Evidence) -> Survey:
    platform = platforms.read_platform(evidence)
    if platform:
        # The table's paths are those of Linux, so their absence says nothing here.
        evidence = copy.copy(evidence)
        evidence.complete, evidence.searched = False, []
    found = adapters.read_adapters(evidence)
    survey = Survey(
        system=system.read_system(evidence),
        cards=found.cards,
        ports=found.ports or platforms.read_ports(evidence),
        logs=logs.read_logs(evidence),
        platform=platform,
        all_cards=evidence.was_searched(PCI),
        all_ports=evidence.was_searched(DEVICES),
        record=port_record.read_record(evidence),
        left_out=found.left_out,
        facts={},
    )
    for reader in READERS:
        survey.facts[reader.subject] = reader.read(evidence, survey)
    return survey
