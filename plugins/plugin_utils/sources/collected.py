"""What every source gives."""

from typing import Any, NamedTuple

from ...module_utils.base.finding import Finding
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.subjects.probe.api import PROBE, ProbedPort, ProbeResult
from ..core.cluster import StepResult


class Collected(NamedTuple):
    """One host, with its evidence or the reason why there is none.

    Of a pasted text: `programs` are those whose output it has, and `in_job` says that one of them named this host.
    """

    host: str
    evidence: Evidence | None = None
    failure: Finding | None = None
    probe: StepResult | None = None
    programs: tuple[str, ...] | None = None
    in_job: bool = False


def probe_result(ports: list[dict[str, Any]], findings: list[Finding]) -> StepResult:
    known = ({key: value for key, value in port.items() if key in ProbedPort._fields} for port in ports)
    return StepResult("prove", PROBE, ProbeResult([ProbedPort(**port) for port in known]), findings=findings)
