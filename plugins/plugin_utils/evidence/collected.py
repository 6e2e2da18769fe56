"""What every source gives."""

from typing import NamedTuple

from ...module_utils.finding import Finding
from ...module_utils.survey.evidence import Evidence


class Collected(NamedTuple):
    """One host, with its evidence or the reason why there is none."""

    host: str
    evidence: Evidence | None = None
    failure: Finding | None = None
