"""The report and the plan for a terminal of 80 columns. All text goes in as Text, never as markup."""

import io
from collections.abc import Iterable, Iterator

from rich.cells import cell_len, set_cell_size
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
_TITLES = ("Host", "Port", "Mode", "State", "Gb/s", "Firmware", "Result")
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
        title = _text(f"{cause.severity} {cause.code}:", _STYLES.get(cause.severity, ""))
        yield _labelled([(title, name_some(cause.places, MOST_NAMED))])
        shared, rows = cause.shared, []
        if len(cause.variants) > 1:
            for variant in cause.variants[:MOST_VARIANTS]:
                rows.append(("on", name_some(variant.places, MOST_NAMED)))
                rows.extend((key, text) for key, text in variant.words.items() if key not in shared)
        if others := sum(len(variant.places) for variant in cause.variants[MOST_VARIANTS:]):
            rows.append(("on", f"{others} more, whose details the JSON and HTML reports give"))
        yield _labelled((f"  {label}", text) for label, text in (*rows, *shared.items()))


def _ports_table(report: Report) -> RenderableType:
    """A large rack's rows that differ only in the host are one row, so that the odd ones stand out."""
    rows = [(name, *cells) for name, host in report.hosts.items() for cells in _rows(host)]
    if len(rows) > MOST_ROWS:
        alike: dict[tuple[str, ...], list[str]] = {}
        for row in rows:
            alike.setdefault(row[1:], []).append(row[0])
        rows = [(f"{first} +{len(more)}" if more else first, *row) for row, (first, *more) in alike.items()]
    rows = [(*_TITLES, "title"), *(tuple(map(printable, row)) for row in rows)]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(_TITLES))]
    # Long names, such as those with a domain, get a line of their own, and no cell is folded.
    has_room = sum(widths) + len(widths) - 1 <= WIDTH
    lines, previous = [], None
    for name, *cells, result, tone in rows:
        if not has_room and name != previous and tone != "title":
            lines.append(Text(name, "bold"))
        padded = [
            cell.rjust(width) if title == "Gb/s" else set_cell_size(cell, width)
            for title, cell, width in zip(_TITLES, (name, *cells), widths, strict=False)
        ]
        start = " ".join(padded if has_room else [" ", *padded[1:]])
        style = "bold" if tone == "title" else ""
        lines.append(Text.assemble(f"{start} ", (result, _STYLES.get(tone, "")), style=style))
        previous = name
    return Group(*lines)


def _rows(host: HostReport) -> Iterator[tuple[str, ...]]:
    if not host.ports:
        yield (*["-"] * 5, *outcome_of(host.findings, host.verdict))
    for port in host.ports:
        mode = _MODES.get(port.link_layer or "", port.link_layer)
        cells = (port.label, mode, port.state, f"{port.rate_gbps:g}" if port.rate_gbps else None, port.firmware)
        yield (*(cell or "-" for cell in cells), *port_outcome(host, port))


def _labelled(rows: Iterable[tuple[str | Text, str]]) -> Table:
    grid = Table.grid(padding=(0, 1, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows:
        grid.add_row(Text(label) if isinstance(label, str) else label, _text(text))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
