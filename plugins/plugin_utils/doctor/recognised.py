"""Says what was recognised in saved evidence that gave no verdict, and what to send instead."""

from collections.abc import Iterable, Iterator

from ..core.text import name_some
from ..report.model import Report
from ..sources.collected import Collected
from ..subjects.logs.api import NOT_UNDERSTOOD

_NEXT = (
    "On the host that fails, run linkup doctor or linkup capture. Or paste the output of: "
    "ibstat; rdma link; dmesg | grep -i mlx"
)
_MORE_OUTPUT = {"NCCL": "NCCL_DEBUG=INFO", "UCX": "UCX_LOG_LEVEL=diag", "libfabric": "FI_LOG_LEVEL=info"}


class Recognised:
    def __init__(self) -> None:
        self._programs: dict[str, None] = {}
        self._has_evidence = False

    def noting(self, hosts: Iterable[Collected]) -> Iterator[Collected]:
        for host in hosts:
            self._programs.update(dict.fromkeys(host.programs or ()))
            self._has_evidence |= host.programs is None or bool(host.evidence and host.evidence.texts)
            yield host

    def is_understood(self, report: Report) -> bool:
        """A log in which nothing fails is understood. One with an error that no signature knows is not."""
        if any(finding.code == NOT_UNDERSTOOD for host in report.hosts.values() for finding in host.findings):
            return False
        return (
            bool(self._programs)
            or self._has_evidence
            or any(host.verdict != "unknown" for host in report.hosts.values())
        )

    def advice(self, report: Report) -> Iterator[str]:
        silent = [name for name, host in report.hosts.items() if host.verdict == "unknown" and not host.has_error]
        if not silent or (self._programs and report.failed_hosts):
            return
        if self._programs:
            yield f"{name_some(silent)}: recognised output of {', '.join(self._programs)}, with no known fault in it."
        elif self.is_understood(report):
            yield f"{name_some(silent)}: the evidence shows no port and no fault."
        else:
            yield f"{name_some(silent)}: nothing in the text was recognised."
        yield _NEXT
        if settings := [_MORE_OUTPUT[name] for name in self._programs if name in _MORE_OUTPUT]:
            yield f"If the job failed, run it again with {' '.join(settings)}, and give the whole log."
