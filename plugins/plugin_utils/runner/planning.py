"""Makes the plan from the latest surveys, hands each host its slice, and shows what is new in it."""

from ..core.cluster import Cluster
from ..core.plan import Plan
from ..engine.lock_plan import plan_locks
from ..engine.roles import plan_of_role
from ..engine.stages import position_of
from ..report.terminal import plan_view
from .display import show
from .store import Store


def current_plan(store: Store, cluster: Cluster) -> Plan:
    *earlier, role = store.started_roles()
    return plan_of_role(role, cluster, earlier)


def replan(store: Store) -> None:
    cluster = store.cluster()
    plan = current_plan(store, cluster)
    if store.awaits_first_plan():
        store.mark_planned()
        plan_locks(cluster, plan)
    store.save_work(plan.steps, {stage: plan.batches_of(stage) for stage in {*plan.steps, *plan.batches}})
    if not store.started().plan_is_shown_last and (news := store.first_time(plan_lines(plan))):
        show(plan_view(news))


def plan_lines(plan: Plan, *, with_findings: bool = True) -> list[tuple[str, str]]:
    return [
        *(
            (host, str(change))
            for stage in sorted(plan.steps, key=position_of)
            for host, steps in plan.steps[stage].items()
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
