"""The rows of the terminal's table for one host."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .causes import host_outcome, port_outcome
from .model import HostReport, PortReport

# A host with more ports than this has one row for all that share a result.
MOST_PORTS_APART = 2

_MODES = {"InfiniBand": "IB", "Ethernet": "Eth"}


class Row(NamedTuple):
    port: str
    name: str
    mode: str
    state: str
    rate: str
    firmware: str
    result: str
    tone: str


def rows_of(host: HostReport) -> Iterator[Row]:
    if len(host.ports) <= MOST_PORTS_APART:
        yield from (_row(port.label, [port], port_outcome(host, port)) for port in host.ports)
    else:
        yield from _merged_rows(host)
    if outcome := host_outcome(host):
        yield _row("host" if host.ports else "-", [], outcome)


def _merged_rows(host: HostReport) -> Iterator[Row]:
    """A port with a fault keeps its own row. A spare has none, and shows in the count: 8 of 9."""
    outcomes = [(port, port_outcome(host, port)) for port in host.ports]
    shown = [(port, outcome) for port, outcome in outcomes if outcome[0] != "unused"] or outcomes
    groups: dict[tuple[tuple[str, str], str], list[PortReport]] = {}
    for port, outcome in shown:
        has_fault = outcome[1] not in ("ok", "none")
        groups.setdefault((outcome, port.label if has_fault else ""), []).append(port)
    for (outcome, _), ports in groups.items():
        count = f"{len(ports)} ports" if len(ports) == len(host.ports) else f"{len(ports)} of {len(host.ports)}"
        yield _row(count if len(ports) > 1 else ports[0].label, ports, outcome)


def _row(label: str, ports: list[PortReport], outcome: tuple[str, str]) -> Row:
    versions = {port.firmware for port in ports}
    return Row(
        label,
        _cell(port.name for port in ports),
        _cell(_MODES.get(port.link_layer or "", port.link_layer) for port in ports),
        _cell(port.state if port.present else "missing" for port in ports),
        _cell(f"{port.rate_gbps:g}" for port in ports if port.rate_gbps),
        _cell(versions) if len(versions) < 2 else f"{len(versions)} versions",
        *outcome,
    )


def _cell(values: Iterable[str | None]) -> str:
    return ",".join(dict.fromkeys(filter(None, values))) or "-"
