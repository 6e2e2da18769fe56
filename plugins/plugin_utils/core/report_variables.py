"""The variables that say where reports go."""

from pathlib import Path

from pydantic import Field

from .variable_types import Variables


class ReportVariables(Variables):
    report_json: Path | None = Field(
        default=None, description="A file on the controller for the report as JSON.", examples=["report.json"]
    )
    report_junit: Path | None = Field(
        default=None, description="A file on the controller for the report as JUnit XML.", examples=["report.xml"]
    )
    report_html: Path | None = Field(
        default=None, description="A file on the controller for the report as a web page.", examples=["report.html"]
    )
    report_prometheus: Path | None = Field(
        default=None,
        description="A file on the controller for the report in Prometheus' textfile format.",
        examples=["/var/lib/prometheus/node-exporter/linkup.prom"],
    )
