"""A report in Prometheus' text format, for node_exporter's textfile collector.

It takes the report as its JSON has it, so that the playbooks, linkup doctor and linkup-probe write the same metrics.
"""

from typing import Any, Dict, Iterable, Iterator, List, Mapping, Optional, Tuple

from .plain import printable

Labels = Dict[str, Any]
# A sample whose value is None is left out: what is unknown has no series.
Sample = Tuple[Labels, Optional[float]]
Ports = List[Tuple[Labels, Dict[str, Any]]]

_BYTES_IN_A_GIGABIT = 125e6
_INFO = ("model", "psid", "firmware", "switch", "switch_port")


def metrics_text(report: Mapping[str, Any], now: float) -> str:
    hosts = report["hosts"].items()
    ports = [
        ({"host": name, "port": f"{port['device']}/{port['port']}"}, port)
        for name, host in hosts
        for port in host["ports"]
        if port.get("wanted", True)
    ]
    lines = [
        *_metric(
            "linkup_host_verdict",
            "1 for the host's verdict: ok, warning, failed or unknown.",
            (({"host": name, "verdict": host["verdict"]}, 1) for name, host in hosts),
        ),
        *_metric(
            "linkup_run_timestamp_seconds",
            "When this report on the host was written.",
            (({"host": name}, int(now)) for name, _ in hosts),
        ),
        *_metric(
            "linkup_finding",
            "1 for each finding.",
            (
                ({"host": name, **{key: finding[key] for key in ("code", "severity", "subject")}}, 1)
                for name, host in hosts
                for finding in host["findings"]
            ),
        ),
        *_states(ports),
        *_speeds(ports),
    ]
    return "\n".join(lines) + "\n"


def _states(ports: Ports) -> Iterator[str]:
    yield from _metric(
        "linkup_port_info",
        "1 for each wanted port, with its card's firmware version and the switch port that it is cabled to.",
        (({**labels, **{key: port.get(key) or "" for key in _INFO}}, 1) for labels, port in ports),
    )
    yield from _metric(
        "linkup_port_active",
        "Whether a wanted port is ACTIVE.",
        (
            (labels, port["state"] == "ACTIVE")
            for labels, port in ports
            if port["state"] or not port.get("present", True)
        ),
    )
    yield from _metric(
        "linkup_port_proven",
        "Whether the probe moved verified bytes through a wanted port.",
        ((labels, port["proven"]) for labels, port in ports),
    )
    yield from _metric(
        "linkup_port_proven_across_fabric",
        "Whether those bytes went to a port of another host and back.",
        ((labels, port["proof"] == "fabric") for labels, port in ports if port["proven"] is not None),
    )
    yield from _metric(
        "linkup_port_errors_total",
        "The port's error counters. They stop at their maximum.",
        (
            ({**labels, "counter": name}, count)
            for labels, port in ports
            for name, count in _part(port, "errors").items()
        ),
        "counter",
    )


def _speeds(ports: Ports) -> Iterator[str]:
    yield from _metric(
        "linkup_port_rate_bytes_per_second",
        "The rate at which an ACTIVE link has trained.",
        ((labels, _scaled(port["rate_gbps"])) for labels, port in ports if port["state"] == "ACTIVE"),
    )
    yield from _metric(
        "linkup_port_measured_bytes_per_second",
        "What a stream through the port reached, on loopback or across the fabric.",
        (
            ({**labels, "test": test}, _scaled(_part(port, part).get(key)))
            for labels, port in ports
            for test, part, key in (("loopback", "probe", "bandwidth_gbps"), ("fabric", "speed", "gbps"))
        ),
    )
    yield from _metric(
        "linkup_port_similar_bytes_per_second",
        "The median that similar ports reached across the fabric.",
        ((labels, _scaled(_part(port, "speed").get("similar_gbps"))) for labels, port in ports),
    )
    yield from _metric(
        "linkup_port_latency_seconds",
        "The round trip of a small READ across the fabric.",
        ((labels, _scaled(_part(port, "speed").get("latency_us"), 1e-6)) for labels, port in ports),
    )


def _part(port: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return port.get(key) or {}


def _scaled(value: Optional[float], factor: float = _BYTES_IN_A_GIGABIT) -> Optional[float]:
    return None if value is None else value * factor


def _metric(name: str, meaning: str, samples: Iterable[Sample], kind: str = "gauge") -> Iterator[str]:
    yield f"# HELP {name} {meaning}"
    yield f"# TYPE {name} {kind}"
    # One repeated series makes the collector drop the whole file.
    series = {_labels(labels): value for labels, value in samples if value is not None}
    yield from (f"{name}{{{labels}}} {value:.14g}" for labels, value in series.items())


def _labels(labels: Labels) -> str:
    escaped = {key: printable(str(value)).replace("\\", "\\\\").replace('"', '\\"') for key, value in labels.items()}
    return ",".join(f'{key}="{value}"' for key, value in escaped.items())
