"""The report in Prometheus' text format, for node_exporter's textfile collector."""

from collections.abc import Iterable, Iterator

from ..core.text import printable
from .model import Report

Sample = tuple[dict[str, str], float]


def prometheus_report(report: Report) -> str:
    hosts = report.hosts.items()
    ports = [({"host": name, "port": port.label}, port) for name, host in hosts for port in host.ports if port.wanted]
    lines = [
        *_gauge(
            "linkup_host_verdict",
            "1 for the host's verdict: ok, warning, failed or unknown.",
            (({"host": name, "verdict": host.verdict}, 1) for name, host in hosts),
        ),
        *_gauge(
            "linkup_finding",
            "1 for each finding.",
            (
                ({"host": name, "code": finding.code, "severity": finding.severity, "subject": finding.subject}, 1)
                for name, host in hosts
                for finding in host.findings
            ),
        ),
        *_gauge(
            "linkup_port_active",
            "Whether a wanted port is ACTIVE.",
            ((labels, port.state == "ACTIVE") for labels, port in ports if port.state or not port.present),
        ),
        *_gauge(
            "linkup_port_proven",
            "Whether the probe moved verified bytes through a wanted port.",
            ((labels, port.proven) for labels, port in ports if port.proven is not None),
        ),
        *_gauge(
            "linkup_port_proven_across_fabric",
            "Whether those bytes went to a port of another host and back.",
            ((labels, port.proof == "fabric") for labels, port in ports if port.proven is not None),
        ),
    ]
    return "\n".join(lines) + "\n"


def _gauge(name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[str]:
    yield f"# HELP {name} {meaning}"
    yield f"# TYPE {name} gauge"
    # One repeated series makes the collector drop the whole file.
    yield from dict.fromkeys(f"{name}{{{_labels(labels)}}} {value:g}" for labels, value in samples)


def _labels(labels: dict[str, str]) -> str:
    escaped = {key: printable(value).replace("\\", "\\\\").replace('"', '\\"') for key, value in labels.items()}
    return ",".join(f'{key}="{value}"' for key, value in escaped.items())
