"""The report in Prometheus' text format."""

import time

from ...module_utils.base.metrics import metrics_text
from .model import Report


def prometheus_report(report: Report) -> str:
    return metrics_text(report.model_dump(), time.time())
