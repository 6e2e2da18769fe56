"""The report and the plan for a terminal of 80 columns. All text goes in as Text, never as markup."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ...module_utils.finding import ERROR, WARNING, WHOLE_HOST
from ..text import name_some, printable
from .model import FindingReport, HostReport, PortReport, Report

WIDTH = 80
MOST_NAMED = 8

_STYLES = {"ok": "green", "proven": "green", WARNING: "yellow", ERROR: "bold red", "failed": "bold red"}
_MODES = {"InfiniBand": "IB", "Ethernet": "Eth"}


def as_text(renderable: RenderableType, *, colour: bool) -> str:
    page = io.StringIO()
    Console(file=page, width=WIDTH, force_terminal=colour, color_system="standard" if colour else None).print(
        renderable
    )
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def plan_view(lines: Iterable[tuple[str, str]]) -> RenderableType:
    """Takes (host, change) pairs. Hosts with the same work share an entry."""
    changes: dict[str, list[str]] = {}
    for host, change in lines:
        changes.setdefault(host, []).append(change)
    alike: dict[tuple[str, ...], list[str]] = {}
    for host, work in changes.items():
        alike.setdefault(tuple(work), []).append(host)
    parts: list[RenderableType] = []
    for same_work, hosts in alike.items():
        parts += [_text(name_some(hosts, MOST_NAMED), "bold"), _labelled(("  -", change) for change in same_work)]
    return Group(*parts)


def report_view(report: Report) -> RenderableType:
    return Group(_ports_table(report), *findings_view(report), Text(), _summary(report))


def findings_view(report: Report) -> Iterator[RenderableType]:
    """One entry for each cause, however many hosts have it."""
    causes: dict[tuple[str, str, str, str, str], list[str]] = {}
    for name, host in report.hosts.items():
        for finding in host.findings:
            key = (finding.severity, finding.code, finding.seen, finding.wanted, finding.fix)
            causes.setdefault(key, []).append(name if finding.subject == WHOLE_HOST else f"{name} {finding.subject}")
    for (severity, code, seen, wanted, fix), places in sorted(causes.items(), key=lambda cause: cause[0][0] != ERROR):
        yield Text()
        yield Text.assemble(
            _text(f"{severity} {code}", _STYLES.get(severity, "")), ": ", _text(name_some(places, MOST_NAMED))
        )
        yield _labelled((("  seen", seen), ("  wanted", wanted), ("  fix", fix)))


def _ports_table(report: Report) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    for title in ("Host", "Port", "Mode", "State", "Gb/s", "Firmware", "Result"):
        table.add_column(title, overflow="fold", justify="right" if title == "Gb/s" else "left")
    for name, host in report.hosts.items():
        if not host.ports:
            table.add_row(_text(name), *["-"] * 5, _result(host.findings, host.verdict))
        for port in host.ports:
            cells = (
                name,
                f"{port.device}/{port.port}",
                _MODES.get(port.link_layer or "", port.link_layer),
                port.state,
                port.rate_gbps and f"{port.rate_gbps:g}",
                port.firmware,
            )
            table.add_row(*(_text(cell or "-") for cell in cells), _port_result(host, port))
    return table


def _port_result(host: HostReport, port: PortReport) -> Text:
    card = port.pci and port.pci[:-1] + "0"
    subjects = {f"{port.device}/{port.port}", port.device, port.pci, card, WHOLE_HOST if port.wanted else None}
    outcome = "proven" if port.proven else "not probed" if port.wanted else "unused"
    return _result([finding for finding in host.findings if finding.subject in subjects], outcome)


def _result(findings: list[FindingReport], otherwise: str) -> Text:
    if findings and findings[0].severity == ERROR:
        return _text(findings[0].code, _STYLES[ERROR])
    if findings and findings[0].severity == WARNING:
        return _text(f"{otherwise}, {findings[0].code}", _STYLES[WARNING])
    return _text(otherwise, _STYLES.get(otherwise, ""))


def _summary(report: Report) -> Text:
    verdicts = Counter(host.verdict for host in report.hosts.values())
    hosts = ", ".join(f"{verdicts[name]} {name}" for name in ("ok", "warning", "failed", "unknown") if verdicts[name])
    ports = [port for host in report.hosts.values() for port in host.ports if port.wanted]
    proven = sum(bool(port.proven) for port in ports)
    return _text(f"Hosts: {hosts or 'none'}. Ports proven: {proven} of {len(ports)}.", "bold")


def _labelled(rows: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 1, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows:
        grid.add_row(label, _text(text))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
