"""Makes the report of a rack. It is apart from the model, which linkup image loads without any inventory."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.finding import ERROR, Finding
from ...module_utils.port_record import RecordedPort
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
    if host:
        report.ports = [_port_report(host, port, proven.get((name, port.name))) for port in host.survey.ports]
        report.ports += [_missing_port_report(host, port, bool(proven)) for port in host.recorded.missing]
    report.changes = [change for result in results for change in result.values.get("changes", ())]
    return report


def _port_report(host: Host, port: Port, proof: dict[str, Any] | None) -> PortReport:
    return PortReport(
        # The rate of a port that is down is stale, or a placeholder.
        **{**_shared(port), "rate_gbps": port.rate_gbps if port.has_link else None},
        wanted=any(wanted.port.name == port.name for wanted in host.wanted_ports),
        name=host.name_of(port),
        proven=None if proof is None else proof["proven"],
        proof=None if proof is None else proof["proof"],
        probe=proof and {key: value for key, value in proof.items() if key != "proof"},
    )


def _missing_port_report(host: Host, recorded: RecordedPort, probed: bool) -> PortReport:
    port = recorded.as_port()._replace(rate_gbps=None)
    name = host.name_of(port)
    if any(other.name == port.name for other in host.survey.ports):
        # After a boot, the kernel gives its name to the next card.
        port = port._replace(device=port.pci or port.device)
    proven = False if probed else None
    return PortReport(**_shared(port), name=name, present=False, wanted=True, proven=proven, probe=None)


def _shared(port: Port) -> dict[str, Any]:
    return {name: getattr(port, name) for name in Port._fields if name in PortReport.model_fields}
