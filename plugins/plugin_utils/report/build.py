"""Makes the report of a cluster. It is apart from the model, which linkup image loads without any inventory."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.base.finding import INFO, Finding
from ...module_utils.base.plain import plain
from ...module_utils.devices.port_record import RecordedPort
from ...module_utils.devices.ports import Port
from ..core.cluster import Cluster, Host
from ..subjects.cabling.api import KnownEnd, cable_of, far_end_of
from ..subjects.gpu.api import nearest_gpus
from ..subjects.logs.api import NOT_UNDERSTOOD
from ..subjects.probe.api import PortProof, Proofs, proofs
from ..subjects.throughput.api import Analysis, analyses
from .model import FabricTestReport, HostReport, LeafReport, PortReport, Report, SpeedReport, with_verdict


def build_report(cluster: Cluster, findings: Mapping[str, Sequence[Finding]]) -> Report:
    names = [name for name in cluster.inventory.hosts if name in findings]
    proven = proofs(cluster)
    report = Report(hosts={name: _host_report(cluster, name, findings[name], proven) for name in names})
    if tested := cluster.once(analyses):
        _add_fabric_test(report, tested)
    return report


def _add_fabric_test(report: Report, tested: Sequence[Analysis]) -> None:
    ports = {(name, port.label): port for name, host in report.hosts.items() for port in host.ports}
    leaves = []
    for each in tested:
        for place, gbps in each.gbps.items():
            ports[place.host, place.port_name].speed = SpeedReport(
                gbps=_rounded(gbps),
                similar_gbps=_rounded(each.usual_gbps or 0),
                latency_us=_rounded(each.latency_us.get(place, 0)) or None,
                similar_latency_us=_rounded(each.usual_latency_us or 0) or None,
                slow=place in each.slow_ports,
            )
        names = {leaf: ports[place.host, place.port_name].switch for place, leaf in each.leaf_of.items()}
        leaves += [
            LeafReport(
                switch=names[leaf] or leaf,
                switch_id=leaf,
                ports=uplinks.ports,
                gbps_per_port=_rounded(uplinks.gbps_per_port),
                similar_gbps_per_port=_rounded((each.usual_uplinks or uplinks).gbps_per_port),
                slow=leaf in each.slow_leaves,
            )
            for leaf, uplinks in each.uplinks.items()
        ]
    report.fabric_test = FabricTestReport(
        rounds=len(tested[0].rounds), leaves=sorted(leaves, key=lambda each: each.switch)
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _host_report(cluster: Cluster, name: str, findings: Sequence[Finding], proven: Proofs) -> HostReport:
    host = cluster.hosts.get(name)
    results = host.results if host else cluster.images.get(name) or cluster.before_loss.get(name, [])
    # With no port and no fault, the evidence did not show whether there is a card at all.
    has_news = host is not None and (bool(host.survey.ports) or any(item.severity != INFO for item in findings))
    if any(item.code == NOT_UNDERSTOOD for item in findings):
        has_news = any(item.severity != INFO for item in findings)
    report = with_verdict(findings, known=has_news or name in cluster.images)
    if host:
        report.ports = [_port_report(host, port, proven.get((name, port.name))) for port in host.survey.ports]
        report.ports += [_missing_port_report(host, port, bool(proven)) for port in host.recorded.missing]
    report.changes = [change.text for result in results for change in result.changes]
    return report


def _port_report(host: Host, port: Port, proof: PortProof | None) -> PortReport:
    gpus, path = nearest_gpus(host.survey, port)
    return PortReport(
        # The rate of a port that is down is stale, or a placeholder.
        **{**_shared(port), "rate_gbps": port.rate_gbps if port.has_link else None},
        wanted=any(wanted.port.name == port.name for wanted in host.wanted_ports),
        name=host.name_of(port),
        proven=None if proof is None else proof.proven,
        proof=None if proof is None else proof.proof,
        probe=proof and proof.details(),
        nearest_gpus=gpus,
        gpu_path=path,
        cable=plain(cable_of(host, port)),
        **_far_end(far_end_of(host, port), port),
    )


def _missing_port_report(host: Host, recorded: RecordedPort, probed: bool) -> PortReport:
    port = recorded.as_port()._replace(rate_gbps=None)
    name = host.name_of(port)
    if any(other.name == port.name for other in host.survey.ports):
        # After a boot, the kernel gives its name to the next card.
        port = port._replace(device=port.pci or port.device)
    proven = False if probed else None
    return PortReport(
        **_shared(port),
        name=name,
        present=False,
        wanted=True,
        proven=proven,
        probe=None,
        **_far_end(KnownEnd.recorded(recorded), port),
    )


def _far_end(end: KnownEnd | None, port: Port) -> dict[str, Any]:
    if end is None:
        return {}
    number = int(end.switch_port) if port.is_infiniband and end.switch_port.isdecimal() else end.switch_port
    return {
        "switch": end.switch,
        "switch_port": number,
        "switch_id": end.switch_id,
        "switch_remembered": end.remembered,
    }


def _shared(port: Port) -> dict[str, Any]:
    return {name: getattr(port, name) for name in Port._fields if name in PortReport.model_fields}
