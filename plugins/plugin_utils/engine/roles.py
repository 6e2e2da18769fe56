"""What each role plans, and what it fails a host for, in a user's play where no report need follow it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...module_utils.base.finding import WHOLE_HOST, Finding
from ..core.cluster import Cluster
from ..core.plan import Plan
from ..registry import SUBJECTS
from ..rollout.holds import failing_the_run
from .diagnose import diagnose, root_causes
from .planning import final_plan, make_plan
from .stages import ROLES
from .unfixed import unfixed, without_results


def plan_of_role(name: str, cluster: Cluster, earlier: Collection[str] = ()) -> Plan:
    """The plan of the role's own subjects. It takes no other steps, so none is shown and nothing waits for one.

    In check mode the work of the `earlier` roles is still to do, and so stays in the plan.
    With no name, as in Linkup's playbooks, everything is planned.
    """
    if not name:
        return make_plan(cluster)
    names = {name, *earlier} if cluster.check_mode else {name}
    rolls_out = any(stage.tasks == "rollout" for each in names for stage in ROLES.get(each, ()))
    # A rollout needs the subject that proves its canaries, but not that subject's proof at the end of a run.
    subjects = [
        subject if subject.roles & names else replace(subject, last_planners=())
        for subject in SUBJECTS
        if subject.roles & names or (rolls_out and subject.rollout.proof)
    ]
    return make_plan(cluster, subjects)


def errors_of_role(name: str, cluster: Cluster, earlier: Collection[str] = ()) -> dict[str, list[Finding]]:
    """What the role refused or left undone. What a later role is to fix, such as a port in INIT, is no error yet."""
    fails_on_any = any(stage.fails_on == "any-error" for stage in ROLES[name])
    if fails_on_any and not cluster.check_mode:
        found = diagnose(cluster, final_plan(cluster))
    elif fails_on_any:
        found = unfixed(cluster, plan_of_role(name, without_results(cluster), earlier))
    else:
        plan = plan_of_role(name, cluster, earlier)
        found = {host: list(findings) for host, findings in plan.findings.items()}
        if not cluster.check_mode:
            for host_name, finding in _left_undone(name, cluster, plan):
                found.setdefault(host_name, []).append(finding)
    errors = {
        host.name: failing_the_run(root_causes(found.get(host.name, ()), host.survey))
        for host in cluster.hosts.values()
    }
    return {host: findings for host, findings in errors.items() if findings}


def _left_undone(name: str, cluster: Cluster, plan: Plan) -> Iterator[tuple[str, Finding]]:
    for stage in ROLES[name]:
        if stage.fails_on == "own-rules":
            rules = [rule for subject in SUBJECTS if stage in subject.stages for rule in subject.host_rules]
            yield from ((host.name, finding) for host in cluster.working() for rule in rules for finding in rule(host))
        if stage.has_batches:
            seen = f"the role {name} ended before this host's batch"
            held = Finding("rollout-held", WHOLE_HOST, seen, "all batches done", "run again")
            yield from ((waiting, held) for batch in plan.batches_of(stage.name) for waiting in batch)
