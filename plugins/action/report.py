"""Diagnoses the rack and shows the report, once for all hosts."""

from typing import Any

from ansible.plugins.action import ActionBase
from rich.console import Group
from rich.text import Text

from ..module_utils.files import replace_file
from ..plugin_utils.diagnosis.diagnose import diagnose
from ..plugin_utils.report.model import build_report
from ..plugin_utils.report.terminal import findings_view, plan_view, report_view
from ..plugin_utils.run.display import show
from ..plugin_utils.run.planning import plan_lines
from ..plugin_utils.run.store import Store
from ..plugin_utils.subjects import make_plan


class ActionModule(ActionBase):  # type: ignore[misc]
    BYPASS_HOST_LOOP = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        rack = Store().rack()
        plan = make_plan(rack)
        rehearsal = rack.check_mode and rack.goal != "validate"
        report = build_report(rack, diagnose(rack, plan, with_rules=not rehearsal))
        if rehearsal:
            lines = plan_lines(plan)
            title = "The plan (check mode: nothing was changed):" if lines else "Nothing to change."
            show(Group(Text(title, "bold"), plan_view(lines), *findings_view(report)))
        else:
            show(report_view(report))

        for path in {rack.inventory.hosts[name].report_json for name in report.hosts}:
            try:
                if path:
                    replace_file(str(path.expanduser().absolute()), report.model_dump_json(indent=2) + "\n")
            except OSError as error:
                return {"failed": True, "msg": f"rdma_report_json: cannot write {path}: {error.strerror}"}
        return {"changed": False, "failed_hosts": report.failed_hosts}
