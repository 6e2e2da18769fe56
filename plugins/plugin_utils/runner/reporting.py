"""Ends a run: diagnoses the cluster, shows the report and writes its files."""

import os
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from ...module_utils.base.finding import Finding
from ..core.cluster import Cluster
from ..core.plan import Plan
from ..engine.diagnose import diagnose
from ..engine.faults import task_message
from ..engine.planning import final_plan, record
from ..engine.roles import errors_of_role
from ..engine.unfixed import unfixed, without_results
from ..report.build import build_report
from ..report.files import FORMATS, save_report
from ..report.model import Report
from ..report.terminal import findings_view, plan_view, report_view
from ..rollout.holds import failing_the_run
from .display import show
from .planning import current_plan, plan_lines
from .store import Store

# ansible-runner sets this, and AWX runs every job through it.
_RUNNER_MARK = "AWX_ISOLATED_DATA_DIR"


def report_run(store: Store) -> dict[str, Any]:
    """The task's result. Raises InvalidValue if a report file cannot be written."""
    if not store.started_roles():
        show(Text("None of Linkup's roles has run, so there is nothing to report."))
        return {"errors": {}}
    cluster = store.cluster(with_earlier_plays=True)
    store.mark_reported()
    record(cluster)
    findings, report = _diagnose_and_show(store, cluster)
    for kind in FORMATS:
        for path in {getattr(cluster.inventory.hosts[name], f"report_{kind}") for name in report.hosts} - {None}:
            save_report(report, kind, path)
    failures = {name: failing_the_run(findings.get(name, ())) for name in report.hosts}
    result: dict[str, Any] = {"errors": {name: task_message(found) for name, found in failures.items() if found}}
    if _RUNNER_MARK in os.environ:
        # What set_stats returns, which AWX keeps as the job's artifact.
        result["ansible_stats"] = {"data": {"rdma_report": report.model_dump()}, "aggregate": False}
    return result


def role_errors(store: Store, role: str) -> dict[str, str]:
    """For each host on which the role has not done its work, the message to fail it with."""
    cluster = store.cluster()
    # A later play on other hosts, such as the subnet managers, knows these only from the record.
    record(cluster)
    return {host: task_message(found) for host, found in errors_of_role(role, cluster, store.started_roles()).items()}


def _diagnose_and_show(store: Store, cluster: Cluster) -> tuple[dict[str, list[Finding]], Report]:
    leaves = cluster.goal == "retire"
    is_preview = cluster.check_mode and cluster.goal in ("provision", "reboot")
    plan = current_plan(store, without_results(cluster)) if is_preview else final_plan(cluster)
    # The faults of a host that leaves no longer matter.
    findings = unfixed(cluster, plan) if is_preview else diagnose(cluster, plan, with_rules=not leaves)
    for name, results in cluster.images.items():
        findings[name] = [finding for result in results for finding in result.findings]
    report = build_report(cluster, findings)
    if is_preview:
        show(_check_mode_view(store, plan, report))
    else:
        show(_retirement_view(report, cluster.check_mode) if leaves else report_view(report))
    return findings, report


def _check_mode_view(store: Store, plan: Plan, report: Report) -> RenderableType:
    lines = plan_lines(plan, with_findings=False)
    # Roles show their plans as they go, since no report need follow them.
    news = store.first_time(lines)
    if news:
        title = "The plan (check mode: nothing was changed):"
    elif lines:
        title = "The plan is above (check mode: nothing was changed)."
    else:
        title = "The plan has no change, and these errors remain:" if report.failed_hosts else "Nothing to change."
    return Group(Text(title, "bold"), plan_view(news), *findings_view(report))


def _retirement_view(report: Report, check_mode: bool) -> RenderableType:
    lines = [(name, change) for name, host in report.hosts.items() for change in host.changes]
    if not lines:
        title = "Nothing was changed."
    elif check_mode:
        title = "The plan (check mode: nothing was changed):"
    else:
        title = "Done. Take the retired hosts out of the inventory, then run provision to take their P_Keys away."
    return Group(Text(title, "bold"), plan_view(lines), *findings_view(report))
