"""The report, as programs read it. Fields are only ever added; anything else needs a new format number."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from ...module_utils.finding import ERROR, WARNING, Finding
from ...module_utils.survey.ports import Port
from ..probe.results import proof_of
from ..rack import Host, Rack

Verdict = Literal["ok", "warning", "failed", "unknown"]


class PortReport(BaseModel):
    device: str
    port: int
    pci: str | None
    guid: str | None
    state: str | None
    link_layer: str | None
    rate_gbps: float | None
    firmware: str | None
    psid: str | None
    model: str | None
    pkeys: list[str] | None
    wanted: bool
    proven: bool | None
    probe: dict[str, Any] | None


class FindingReport(BaseModel):
    code: str
    severity: str
    subject: str
    seen: str
    wanted: str
    fix: str


class HostReport(BaseModel):
    verdict: Verdict
    ports: list[PortReport] = []
    findings: list[FindingReport] = []
    changes: list[str] = []

    @property
    def has_error(self) -> bool:
        return any(finding.severity == ERROR for finding in self.findings)


class Report(BaseModel):
    format: Literal[1] = 1
    hosts: dict[str, HostReport]

    @property
    def failed_hosts(self) -> list[str]:
        return [name for name, host in self.hosts.items() if host.has_error]


def build_report(rack: Rack, findings: Mapping[str, Sequence[Finding]]) -> Report:
    names = [name for name in rack.inventory.hosts if name in findings]
    return Report(hosts={name: _host_report(rack.hosts.get(name), findings[name]) for name in names})


def _host_report(host: Host | None, findings: Sequence[Finding]) -> HostReport:
    listed = [FindingReport(**finding._asdict()) for finding in findings]
    if host is None:
        return HostReport(verdict="unknown", findings=listed)
    severities = {finding.severity for finding in findings}
    return HostReport(
        verdict="failed" if ERROR in severities else "warning" if WARNING in severities else "ok",
        ports=[_port_report(host, port) for port in host.survey.ports],
        findings=listed,
        changes=[change for result in host.results for change in result.values.get("changes", ())],
    )


def _port_report(host: Host, port: Port) -> PortReport:
    proof = proof_of(host, port)
    shared = {name: getattr(port, name) for name in Port._fields if name in PortReport.model_fields}
    return PortReport(
        # The rate of a port that is down is stale, or a placeholder.
        **{**shared, "rate_gbps": port.rate_gbps if port.has_link else None},
        wanted=any(wanted.port.name == port.name for wanted in host.wanted_ports),
        proven=None if proof is None else proof["proven"],
        probe=proof,
    )
