"""The report and the plan for a terminal of 80 columns, which only a row of the table may pass.

All text goes in as Text, never as markup.
"""

import io
from collections.abc import Iterable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ...module_utils.base.finding import ERROR, WARNING
from ..core.text import name_some, printable
from .causes import causes_of
from .model import Report
from .plan_sections import MOST_NAMED, plan_sections
from .rows import rows_of
from .speeds import speed_summary

WIDTH = 80
MOST_VARIANTS = 3
MOST_ROWS = 64
SHORT_NAME = 16

_STYLES = {"ok": "green", WARNING: "yellow", ERROR: "bold red"}
_TITLES = ("Host", "Port", "Name", "Mode", "State", "Gb/s", "Firmware", "Result")


def as_text(renderable: RenderableType, *, colour: bool) -> str:
    page = io.StringIO()
    console = Console(file=page, width=WIDTH, force_terminal=colour, color_system="standard" if colour else None)
    console.print(renderable, crop=False)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def plan_view(lines: Iterable[tuple[str, str]]) -> RenderableType:
    """Takes (host, change) pairs."""
    return Group(*(part for hosts, rows in plan_sections(lines) for part in (_text(hosts, "bold"), _labelled(rows))))


def report_view(report: Report) -> RenderableType:
    has_ports = any(host.ports for host in report.hosts.values())
    table, speeds = [_ports_table(report)] if has_ports else [], map(_text, speed_summary(report))
    return Group(*table, *findings_view(report), Text(), *speeds, _text(report.summary, "bold"))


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
    """A large cluster's rows that differ only in the host are one row, so that the odd ones stand out."""
    rows: list[tuple[str, ...]] = [(name, *cells) for name, host in report.hosts.items() for cells in rows_of(host)]
    if len(rows) > MOST_ROWS:
        alike: dict[tuple[str, ...], list[str]] = {}
        for row in rows:
            alike.setdefault(row[1:], []).append(row[0])
        rows = [(f"{first} +{len(more)}" if more else first, *row) for row, (first, *more) in alike.items()]
    rows = [(*_TITLES, "title"), *(tuple(map(printable, row)) for row in rows)]
    if not any(port.name for host in report.hosts.values() for port in host.ports):
        named = _TITLES.index("Name")
        rows = [(*row[:named], *row[named + 1 :]) for row in rows]
    titles = rows[0][:-1]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(titles))]
    # Long names, such as those with a domain, get a line of their own, and no cell is folded.
    has_room = widths[0] <= SHORT_NAME or sum(widths) + len(widths) - 1 <= WIDTH
    lines, previous = [], None
    for name, *cells, result, tone in rows:
        if not has_room and name != previous and tone != "title":
            lines.append(Text(name, "bold"))
        padded = [
            cell.rjust(width) if title == "Gb/s" else set_cell_size(cell, width)
            for title, cell, width in zip(titles, (name, *cells), widths, strict=False)
        ]
        start = " ".join(padded if has_room else [" ", *padded[1:]])
        style = "bold" if tone == "title" else ""
        lines.append(
            Text.assemble(f"{start} ", (result, _STYLES.get(tone, "")), style=style, no_wrap=True, overflow="ignore")
        )
        previous = name
    return Group(*lines)


def _labelled(rows: Iterable[tuple[str | Text, str]]) -> Table:
    grid = Table.grid(padding=(0, 1, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows:
        grid.add_row(Text(label) if isinstance(label, str) else label, _text(text))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
