"""The report as one web page that needs nothing else: no script, and nothing fetched."""

from collections import Counter
from pathlib import Path

import jinja2

from ..core.text import printable
from ..registry import FAULTS
from .causes import causes_of, host_outcome, port_outcome
from .model import Report
from .speeds import SHADES, heat_map, shade, speed_summary

MOST_VARIANTS_OPEN = 3


def html_report(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html.j2").render(
        report=report,
        causes=causes_of(report),
        faults=FAULTS,
        host_outcome=host_outcome,
        port_outcome=port_outcome,
        verdicts=Counter(host.verdict for host in report.hosts.values()),
        heat=heat_map(report),
        shade=shade,
        shades=SHADES,
        speed_summary=list(speed_summary(report)),
        most_open=MOST_VARIANTS_OPEN,
    )
