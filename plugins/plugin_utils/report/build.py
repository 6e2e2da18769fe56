"""Makes the report of a rack. It is apart from the model, which linkup image loads without any inventory."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.finding import ERROR, Finding
from ...module_utils.survey.ports import Port
from ..probe.results import Proofs, proofs
from ..rack import Host, Rack
from .model import HostReport, PortReport, Report, judged


def build_report(rack: Rack, findings: Mapping[str, Sequence[Finding]]) -> Report:
    names = [name for name in rack.inventory.hosts if name in findings]
    proven = proofs(rack)
    return Report(hosts={name: _host_report(rack, name, findings[name], proven) for name in names})


def _host_report(rack: Rack, name: str, findings: Sequence[Finding], proven: Proofs) -> HostReport:
    host = rack.hosts.get(name)
    results = host.results if host else rack.images.get(name) or rack.before_loss.get(name, [])
    # With no port and no error, the evidence did not show whether there is a card at all.
    has_news = host is not None and (bool(host.survey.ports) or any(item.severity == ERROR for item in findings))
    report = judged(findings, known=has_news or name in rack.images)
    report.ports = (
        [_port_report(host, port, proven.get((name, port.name))) for port in host.survey.ports] if host else []
    )
    report.changes = [change for result in results for change in result.values.get("changes", ())]
    return report


def _port_report(host: Host, port: Port, proof: dict[str, Any] | None) -> PortReport:
    shared = {name: getattr(port, name) for name in Port._fields if name in PortReport.model_fields}
    return PortReport(
        # The rate of a port that is down is stale, or a placeholder.
        **{**shared, "rate_gbps": port.rate_gbps if port.has_link else None},
        wanted=any(wanted.port.name == port.name for wanted in host.wanted_ports),
        proven=None if proof is None else proof["proven"],
        probe=proof,
    )
