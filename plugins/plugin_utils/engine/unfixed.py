"""What check mode reports: each error that the surveys show, unless the plan has the work that fixes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils.base.finding import ERROR, Finding
from ..core.cluster import Cluster, Host
from ..core.forecast import Fix, Forecast
from ..core.plan import Plan
from ..registry import SUBJECTS
from .diagnose import covered, diagnose, root_causes


def without_results(cluster: Cluster) -> Cluster:
    """The cluster to plan for in check mode. Planners take a step's result for work that is done, and none is."""
    hosts = {name: host if host.failed else replace(host, results=[]) for name, host in cluster.hosts.items()}
    return replace(cluster, hosts=hosts)


def unfixed(cluster: Cluster, plan: Plan) -> dict[str, list[Finding]]:
    """What failed or was refused, and the errors that would be left. What follows from a fixed fault goes with it."""
    found, fixes = diagnose(cluster, plan, with_rules=False), _planned_fixes(cluster, plan)
    for name, findings in diagnose(cluster, plan).items():
        if host := cluster.hosts.get(name):
            found[name] = root_causes([*found[name], *_errors_left(host, findings, fixes)], host.survey)
    return found


def _planned_fixes(cluster: Cluster, plan: Plan) -> dict[str, list[Fix]]:
    coming_up = {name for subject in SUBJECTS for name in subject.brings_up(cluster, plan)}
    forecast = Forecast(cluster, plan, frozenset(host.name for host in cluster.working() if host.name in coming_up))
    fixes: dict[str, list[Fix]] = {}
    for fix in (fix for subject in SUBJECTS for fix in subject.fixes(forecast)):
        fixes.setdefault(fix.host, []).append(fix)
    return fixes


def _errors_left(host: Host, findings: Sequence[Finding], fixes: Mapping[str, Sequence[Fix]]) -> Iterator[Finding]:
    for error in (finding for finding in findings if finding.severity == ERROR):
        steps_left = [fix.then for fix in fixes.get(host.name, ()) if _applies(fix, error, host)]
        if not steps_left:
            yield error
        elif all(steps_left):
            yield error._replace(fix=str(steps_left[0]))


def _applies(fix: Fix, error: Finding, host: Host) -> bool:
    if error.code not in fix.codes:
        return False
    if fix.on is None:
        return True
    parts = covered(error.subject, host.survey)
    return not {error.subject, *(port.card for port in host.survey.ports if port.name in parts)}.isdisjoint(fix.on)
