"""The contract of the gpu module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.operations import Operation

REPORT = "report"
CLEAR = "clear"

CLEAR_ACS = "clear-acs"
RESTORE_ACS = "restore-acs"


class Job(NamedTuple):
    """How jobs use the rails: the partition on InfiniBand, as 0x0010, and the ToS byte on RoCE."""

    pkey: Optional[str] = None
    traffic_class: Optional[int] = None


class GpuArgs(NamedTuple):
    ports: List[Dict[str, Any]]
    pkey: Optional[str] = None
    traffic_class: Optional[int] = None
    acs: str = REPORT

    @property
    def job(self) -> Job:
        return Job(self.pkey, self.traffic_class)


class GpuResult(NamedTuple):
    variables: Dict[str, str] = {}  # noqa: RUF012


GPU = Operation("gpu", GpuArgs, GpuResult)
