"""Writes the report to a file, in any of its formats."""

from collections.abc import Callable
from pathlib import Path

from ...module_utils.base.finding import InvalidValue
from ..core.output import write_output
from .model import Report
from .prometheus import prometheus_report


def json_report(report: Report) -> str:
    return report.model_dump_json(indent=2) + "\n"


def _junit_report(report: Report) -> str:
    from .junit import junit_report

    return junit_report(report)


def _html_report(report: Report) -> str:
    # The page explains each fault, so it loads every subject, which takes longer than checking an image.
    from .html import html_report

    return html_report(report)


FORMATS: dict[str, Callable[[Report], str]] = {
    "json": json_report,
    "junit": _junit_report,
    "html": _html_report,
    "prometheus": prometheus_report,
}


def save_report(report: Report, kind: str, path: Path) -> None:
    try:
        write_output(path, FORMATS[kind](report).encode())
    except OSError as error:
        raise InvalidValue(f"Cannot write the {kind} report to {path}: {error.strerror}. Name another file.") from error
