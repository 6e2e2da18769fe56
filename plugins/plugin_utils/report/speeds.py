"""The fabric test in the report: its figures, their summary for the terminal, and the heat map."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

from .model import PortReport, Report

# In the heat map, a share below each of these is one step darker.
SHADES = (0.95, 0.9, 0.8, 0.6, 0.4)


class HeatMap(NamedTuple):
    """A row for each host, and a column for each position among a host's tested ports."""

    columns: int
    rows: dict[str, list[PortReport]]


def heat_map(report: Report) -> HeatMap | None:
    if report.fabric_test is None:
        return None
    rows = {name: [port for port in host.ports if port.wanted] for name, host in report.hosts.items()}
    return HeatMap(max(map(len, rows.values()), default=0), {name: ports for name, ports in rows.items() if ports})


def shade(share: float) -> int:
    return sum(share < limit for limit in SHADES)


def speed_summary(report: Report) -> Iterator[str]:
    """A line for each kind of port, and one for the spines."""
    if report.fabric_test is None:
        return
    kinds: dict[tuple[str, float | None, float], list[PortReport]] = {}
    for port in (port for host in report.hosts.values() for port in host.ports):
        if port.speed:
            kinds.setdefault((port.model or "software", port.rate_gbps, port.speed.similar_gbps), []).append(port)
    yield f"Fabric test: {sum(map(len, kinds.values()))} ports in {report.fabric_test.rounds} rounds."
    for (model, _, usual), ports in kinds.items():
        speeds = [port.speed for port in ports if port.speed]
        latency = speeds[0].similar_latency_us
        yield (
            f"{len(ports)} {model} ports: median {usual:.3g} Gb/s, slowest {min(each.gbps for each in speeds):.3g}"
            + (f", round trip {latency:.3g} us." if latency else ".")
        )
    if leaves := [leaf.gbps_per_port for leaf in report.fabric_test.leaves]:
        yield (
            f"Through the uplinks of {len(leaves)} leaves: median {statistics.median_high(leaves):.3g} Gb/s a port, "
            f"slowest {min(leaves):.3g}."
        )
