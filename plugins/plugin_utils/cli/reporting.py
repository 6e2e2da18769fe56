"""The options and the ending of each command that gives a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ...module_utils.base.finding import InvalidValue
from .common import BAD_INPUT, ERROR_FOUND, BadInput

if TYPE_CHECKING:
    from ..report.model import Report

JsonOption = Annotated[bool, typer.Option("--json", help="Print the report as JSON instead of a table.")]
JunitOption = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write it as JUnit XML.")]
HtmlOption = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Also write it as one web page.")]
PrometheusOption = Annotated[
    Path | None, typer.Option("--prometheus", metavar="FILE", help="Also write it for node_exporter's textfiles.")
]


def publish(
    report: "Report",
    *,
    as_json: bool,
    junit: Path | None,
    html: Path | None,
    prometheus: Path | None = None,
    understood: bool = True,
) -> NoReturn:
    try:
        _print(report, as_json)
    finally:
        # Also when the reader of standard output, such as head, has left early.
        _save(report, {"junit": junit, "html": html, "prometheus": prometheus})
    raise typer.Exit(ERROR_FOUND if report.failed_hosts else 0 if understood else BAD_INPUT)


def _print(report: "Report", as_json: bool) -> None:
    from rich.console import Console

    from ..report.files import json_report
    from ..report.terminal import as_text, report_view

    if as_json:
        # JSON is UTF-8 in any locale.
        typer.echo(json_report(report).encode(), nl=False)
    elif (console := Console()).is_terminal:
        console.print(report_view(report), crop=False)
    else:
        print(as_text(report_view(report), colour=False))


def _save(report: "Report", paths: dict[str, Path | None]) -> None:
    from ..report.files import save_report

    try:
        for kind, path in paths.items():
            if path:
                save_report(report, kind, path)
    except InvalidValue as error:
        raise BadInput(str(error)) from error
