"""Plans the subnet managers: one at a time, standbys first, and never so that two of them would differ."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.base.operations import WRITE, Change
from ....module_utils.subjects.opensm import rules_file
from ....module_utils.subjects.opensm.api import (
    CONFIGURE_SM,
    OPENSM_FACTS,
    RESTORE,
    ROLL_BACK_SM,
    STOP,
    STOP_SM,
    RollBackArgs,
    StopArgs,
)
from ....module_utils.subjects.opensm.layouts import is_option_file, is_partitions_file
from ...core.cluster import Cluster, Host, StepResult
from ...core.plan import Plan, Step
from ...core.text import name_some
from . import changes, masters
from .admission import check_members
from .deployment import Deployment
from .members import sm_hosts
from .variables import OpensmSettings
from .work import Work, find_work, is_up_to_date, wanted_of

STAGE = "opensm"
ROLLBACK_STAGE = "opensm-restore"


def plan_opensm(cluster: Cluster, plan: Plan) -> None:
    present = [name for name in sm_hosts(cluster.inventory) if name in cluster.hosts]
    if cluster.goal != "provision" or not present:
        return
    deployment = Deployment.of(cluster)
    # Those with work in an earlier stage may yet show new ports.
    pending = {name for hosts in plan.steps.values() for name in hosts}
    works = find_work(cluster, plan, deployment, pending)
    # Only a host whose port is yet to come can be trusted to follow later in this run.
    coming = {name for name in present if name in pending and not masters.allowed_ports(cluster.hosts[name])}
    behind = _left_behind(cluster, deployment, {*(work.host.name for work in works), *coming})
    fresh = masters.is_fresh(cluster)
    held_by_members = check_members(plan, deployment, works, pending, fresh)
    partitions_held = _refuse_on_objections(cluster, plan, works) or held_by_members

    failed = [name for name in behind if name in cluster.hosts and cluster.hosts[name].results_of(CONFIGURE_SM)]
    order = []
    for work in sorted(works, key=lambda work: work.order):
        name = work.host.name
        shared = work.changes_what_sms_share
        if behind and shared and not fresh:
            plan.refuse(name, _held_back(behind))
        elif work.difference.changes() and not (partitions_held and work.changes_partitions):
            plan.add(STAGE, name, _naming_members(work, deployment).step())
            order.append(name)
        # By the step that is planned now, or by one that an earlier plan of this run had.
        gets_ahead = name in order if shared else _wrote(work.host, is_partitions_file)
        if failed and not fresh and (_wrote(work.host, is_partitions_file) or _wrote(work.host, is_option_file)):
            _roll_back(plan, work.host, failed[0])
        elif behind and gets_ahead:
            plan.refuse(name, _left_out(behind))
    if any(work.host.name in order or work.difference.running for work in works):
        held = [work.host.name for work in works if work.changes_partitions and work.host.name not in order]
        order.extend(_plan_retirements(cluster, plan, [*behind, *held]))
    plan.batches[STAGE] = [[name] for name in order]


def changes_sms(cluster: Cluster, plan: Plan) -> bool:
    """Whether this run has changed an opensm, or plans to."""
    return STAGE in plan.steps or any(result.changed for host in cluster.working() for result in _results(host))


def hosts_blocking_partitions(cluster: Cluster, plan: Plan) -> list[str]:
    """The hosts with an error that keeps the partitions from being deployed in this run.

    opensm is planned again here: `plan` has other subjects' findings too, and a role's plan has none of opensm's.
    """
    hosts = [cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts]
    if failed := [host.name for host in hosts if any(result.failed for result in host.results_of(CONFIGURE_SM))]:
        return failed
    if all(host.failed for host in hosts):
        return [name for name in sm_hosts(cluster.inventory) if name in cluster.hosts or name in cluster.lost]
    own = Plan(
        {stage: steps for stage, steps in plan.steps.items() if stage not in (STAGE, ROLLBACK_STAGE)},
        guards=plan.guards,
    )
    plan_opensm(cluster, own)
    planned = (change for steps in own.steps.get(STAGE, {}).values() for step in steps for change in step.changes)
    if _writes(planned, is_partitions_file) or any(_wrote(host, is_partitions_file) for host in hosts):
        return []
    return [name for name, findings in own.findings.items() if any(each.severity == ERROR for each in findings)]


def _refuse_on_objections(cluster: Cluster, plan: Plan, works: Sequence[Work]) -> bool:
    """Asks the later subjects whether the partitions may change. IPoIB objects if that would cut an IP subnet."""
    changing = [work.host.name for work in works if work.changes_partitions]
    findings = plan.objections(STAGE, cluster) if changing else []
    for finding in findings:
        plan.refuse(changing[0], finding)
    return bool(findings)


def _naming_members(work: Work, deployment: Deployment) -> Work:
    """Names the members in the plan's lines. For a file in another layout, they are only counted."""
    difference = work.difference
    before = rules_file.parse_if_ours(OPENSM_FACTS.of(work.host.survey).files.get(difference.layout.partitions))
    if before is None or not work.changes_partitions:
        return work
    lines = changes.describe(before, rules_file.parse(work.wanted.partitions), changes.owners_of(deployment))
    return replace(work, difference=difference._replace(partition_changes=list(lines)))


def _left_behind(cluster: Cluster, deployment: Deployment, following: set[str]) -> list[str]:
    """The SM hosts that this run cannot change, and that could take over with other files."""
    behind = []
    for position, name in enumerate(sm_hosts(cluster.inventory)):
        host = cluster.hosts.get(name)
        if host is None:
            behind.append(name)
        elif name not in following and (OPENSM_FACTS.of(host.survey).processes or OPENSM_FACTS.of(host.survey).enabled):
            wanted = wanted_of(host.settings, position, deployment)
            if host.results_of(CONFIGURE_SM) or not is_up_to_date(host, wanted):
                behind.append(name)
    return behind


def _results(host: Host) -> list[StepResult]:
    return [result for result in host.results if result.stage in (STAGE, ROLLBACK_STAGE)]


def _wrote(host: Host, is_meant: Callable[[str], bool]) -> bool:
    """Whether this run has written such a file on the host, and has not rolled it back since."""
    return any(_writes(result.changes, is_meant) for result in _results(host)[-1:])


def _writes(made: Iterable[Change], is_meant: Callable[[str], bool]) -> bool:
    return any(change.action == WRITE and is_meant(change.target) for change in made)


def _roll_back(plan: Plan, host: Host, failed: str) -> None:
    change = Change(RESTORE, "opensm", f"restore the previous files, since the change failed on {failed}")
    plan.add(ROLLBACK_STAGE, host.name, Step(ROLL_BACK_SM, RollBackArgs(_timeout(host)), [change]))
    plan.batches.setdefault(ROLLBACK_STAGE, []).append([host.name])


def _timeout(host: Host) -> int:
    return OpensmSettings.of(host.settings).sm_timeout


def _left_out(behind: list[str]) -> Finding:
    seen = f"{name_some(behind)} did not get the partitions that this host has"
    fix = "run again with every host of subnet_managers up, before opensm starts there"
    return Finding("sm-left-out", WHOLE_HOST, seen, "the same files on all SM hosts", fix, WARNING)


def _held_back(behind: list[str]) -> Finding:
    return Finding(
        "sm-left-out",
        WHOLE_HOST,
        f"the change is held back: {name_some(behind)} cannot take it in this run, and would undo it on taking over",
        "the same partitions and options on all SM hosts",
        "run with every host of subnet_managers up and within --limit; take one that is gone for good out of the group",
    )


def _plan_retirements(cluster: Cluster, plan: Plan, unready: list[str]) -> list[str]:
    """Stops opensm on hosts that have left the group, since nobody updates their partitions.

    It keeps running while a possible successor may lack the partitions.
    """
    names = set(sm_hosts(cluster.inventory))
    retired = [host for host in cluster.working() if host.name not in names and masters.as_sm_host(host).is_in_service]
    if unready:
        for host in retired:
            plan.note(host.name, f"stop opensm in a run that brings {name_some(unready)} up to date")
        return []
    for host in retired:
        change = Change(STOP, "opensm", "stop opensm, since the host has left subnet_managers")
        plan.add(STAGE, host.name, Step(STOP_SM, StopArgs(_timeout(host)), [change]))
    return [host.name for host in retired]
