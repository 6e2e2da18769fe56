"""The report and the plan for a terminal of 80 columns. All text goes in as Text, never as markup."""

import io
from collections.abc import Iterable, Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ...module_utils.finding import ERROR, WARNING
from ..text import name_some, printable
from .causes import causes_of, outcome_of, port_outcome
from .model import HostReport, Report

WIDTH = 80
MOST_NAMED = 8
MOST_VARIANTS = 3
MOST_ROWS = 64

_STYLES = {"ok": "green", WARNING: "yellow", ERROR: "bold red"}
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
    has_ports = any(host.ports for host in report.hosts.values())
    return Group(
        *([_ports_table(report)] if has_ports else []), *findings_view(report), Text(), _text(report.summary, "bold")
    )


def findings_view(report: Report) -> Iterator[RenderableType]:
    for cause in causes_of(report):
        yield Text()
        title = _text(f"{cause.severity} {cause.code}", _STYLES.get(cause.severity, ""))
        yield Text.assemble(title, ": ", _text(name_some(cause.places, MOST_NAMED)))
        for variant in cause.variants[:MOST_VARIANTS]:
            where = [("  on", name_some(variant.places, MOST_NAMED))] if len(cause.variants) > 1 else []
            yield _labelled([*where, ("  seen", variant.seen), ("  wanted", variant.wanted), ("  fix", variant.fix)])
        others = sum(len(variant.places) for variant in cause.variants[MOST_VARIANTS:])
        if others:
            yield Text(f"  {others} more differ in their details, which the JSON and HTML reports give.")


def _ports_table(report: Report) -> Table:
    """A large rack's rows that differ only in the host are one row, so that the odd ones stand out."""
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    for title in ("Host", "Port", "Mode", "State", "Gb/s", "Firmware", "Result"):
        table.add_column(title, overflow="fold", justify="right" if title == "Gb/s" else "left")
    rows = [(name, cells) for name, host in report.hosts.items() for cells in _rows(host)]
    if len(rows) > MOST_ROWS:
        alike: dict[tuple[str, ...], list[str]] = {}
        for name, cells in rows:
            alike.setdefault(cells, []).append(name)
        rows = [(names[0] if len(names) == 1 else f"{names[0]} +{len(names) - 1}", row) for row, names in alike.items()]
    for name, (*plain, result, tone) in rows:
        table.add_row(*map(_text, (name, *plain)), _text(result, _STYLES.get(tone, "")))
    return table


def _rows(host: HostReport) -> Iterator[tuple[str, ...]]:
    if not host.ports:
        yield (*["-"] * 5, *outcome_of(host.findings, host.verdict))
    for port in host.ports:
        mode = _MODES.get(port.link_layer or "", port.link_layer)
        cells = (port.name, mode, port.state, f"{port.rate_gbps:g}" if port.rate_gbps else None, port.firmware)
        yield (*(cell or "-" for cell in cells), *port_outcome(host, port))


def _labelled(rows: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 1, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows:
        grid.add_row(label, _text(text))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
