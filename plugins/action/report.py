"""Diagnoses the cluster and shows the report, once for all hosts."""

import os
from typing import Any

from ansible.plugins.action import ActionBase
from rich.console import Group, RenderableType
from rich.text import Text

from ..module_utils.base.finding import InvalidValue
from ..plugin_utils.core.plan import Plan
from ..plugin_utils.engine.diagnose import diagnose
from ..plugin_utils.engine.faults import task_message
from ..plugin_utils.engine.planning import final_plan, record
from ..plugin_utils.engine.unfixed import unfixed, without_results
from ..plugin_utils.report.build import build_report
from ..plugin_utils.report.files import FORMATS, save_report
from ..plugin_utils.report.model import Report
from ..plugin_utils.report.terminal import findings_view, plan_view, report_view
from ..plugin_utils.rollout.holds import failing_the_run
from ..plugin_utils.runner.display import show
from ..plugin_utils.runner.planning import current_plan, plan_lines
from ..plugin_utils.runner.store import Store

# ansible-runner sets this, and AWX runs every job through it.
_RUNNER_MARK = "AWX_ISOLATED_DATA_DIR"


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        store = Store()
        if not store.started_roles():
            show(Text("None of Linkup's roles has run, so there is nothing to report."))
            return {"changed": False, "errors": {}}
        cluster = store.cluster(with_earlier_plays=True)
        store.mark_reported()
        record(cluster)
        retires, rehearsal = cluster.goal == "retire", cluster.check_mode and cluster.goal in ("provision", "reboot")
        plan = current_plan(store, without_results(cluster)) if rehearsal else final_plan(cluster)
        # The faults of a host that leaves no longer matter.
        findings = unfixed(cluster, plan) if rehearsal else diagnose(cluster, plan, with_rules=not retires)
        for name, results in cluster.images.items():
            findings[name] = [finding for result in results for finding in result.findings]
        report = build_report(cluster, findings)
        if rehearsal:
            show(_rehearsal_view(store, plan, report))
        elif retires:
            show(_retirement_view(report, cluster.check_mode))
        else:
            show(report_view(report))

        try:
            for kind in FORMATS:
                for path in {getattr(cluster.inventory.hosts[name], f"report_{kind}") for name in report.hosts} - {
                    None
                }:
                    save_report(report, kind, path)
        except InvalidValue as error:
            return {"failed": True, "msg": str(error)}
        failures = {name: failing_the_run(findings.get(name, ())) for name in report.hosts}
        errors = {name: task_message(found) for name, found in failures.items() if found}
        result: dict[str, Any] = {"changed": False, "errors": errors}
        if _RUNNER_MARK in os.environ:
            # What set_stats returns, which AWX keeps as the job's artifact.
            result["ansible_stats"] = {"data": {"rdma_report": report.model_dump()}, "aggregate": False}
        return result


def _rehearsal_view(store: Store, plan: Plan, report: Report) -> RenderableType:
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
