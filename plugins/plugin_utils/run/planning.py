"""Makes the plan from the latest surveys, hands each host its slice, and shows what is new in it."""

from ..plan import Plan
from ..rack import Rack
from ..report.terminal import plan_view
from .display import show
from .lock_plan import plan_locks
from .roles import plan_of_role
from .store import Store


def current_plan(store: Store, rack: Rack) -> Plan:
    *earlier, role = store.started_roles()
    return plan_of_role(role, rack, earlier)


def replan(store: Store) -> None:
    rack = store.rack()
    plan = current_plan(store, rack)
    if store.is_first_plan():
        plan_locks(rack, plan)
    store.save_work(plan.steps, {stage: plan.batches_of(stage) for stage in {*plan.steps, *plan.batches}})
    if not store.started().plan_is_shown_last and (news := store.first_time(plan_lines(plan))):
        show(plan_view(news))


def plan_lines(plan: Plan, *, with_findings: bool = True) -> list[tuple[str, str]]:
    return [
        *(
            (host, change)
            for hosts in plan.steps.values()
            for host, steps in hosts.items()
            for step in steps
            for change in step.changes
        ),
        *((host, note) for host, notes in plan.notes.items() for note in notes),
        *(
            (host, f"{finding.severity} {finding.code}: {finding.seen}")
            for host, findings in plan.findings.items()
            for finding in findings
            if with_findings
        ),
        *((title, line) for title, lines in plan.outlines.items() for line in lines),
    ]
