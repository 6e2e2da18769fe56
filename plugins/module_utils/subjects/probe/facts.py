"""What a run's survey learns of the probe. It needs no row: the evidence module returns it beside the evidence."""

from typing import List, NamedTuple, Optional

from ...base.finding import Finding
from ...devices.survey import FactReader
from .api import ProbedPort


class QuickProbe(NamedTuple):
    ports: List[ProbedPort]
    findings: List[Finding]


class Facts(NamedTuple):
    """`digest` is that of the installed linkup-probe. `quick` is its result, if the survey ran it."""

    digest: Optional[str] = None
    quick: Optional[QuickProbe] = None


PROBE_FACTS = FactReader("probe", Facts, (), lambda evidence, survey: Facts())
