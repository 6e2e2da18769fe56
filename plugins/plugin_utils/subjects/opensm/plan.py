"""Plans the subnet managers: one at a time, standbys first, and never so that two of them would differ."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.subjects.opensm import rules_file
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.text import name_some
from . import changes, masters
from .admission import check_members
from .deployment import Deployment
from .members import sm_hosts
from .work import MODULE, Work, find_work, is_up_to_date, wanted_of

STAGE = "opensm"
RESTORE_STAGE = "opensm-restore"


def plan_opensm(cluster: Cluster, plan: Plan) -> None:
    present = [name for name in sm_hosts(cluster.inventory) if name in cluster.hosts]
    if cluster.goal != "provision" or not present:
        return
    deployment = Deployment(cluster)
    # Those with work in an earlier stage may yet show new ports.
    pending = {name for hosts in plan.steps.values() for name in hosts}
    works = find_work(cluster, plan, deployment, pending)
    # Only a manager whose port is yet to come can be trusted to follow later in this run.
    coming = {name for name in present if name in pending and not masters.allowed_ports(cluster.hosts[name])}
    behind = _left_behind(cluster, deployment, {*(work.host.name for work in works), *coming})
    fresh = masters.is_fresh(cluster)
    held_by_members = check_members(plan, deployment, works, pending, fresh)
    held_by_addresses = _refuse_cut_subnets(plan, deployment, works)
    partitions_held = held_by_members or held_by_addresses

    failed = [name for name in behind if name in cluster.hosts and cluster.hosts[name].results_of(MODULE)]
    order = []
    for work in sorted(works, key=lambda work: work.turn):
        name = work.host.name
        shared = work.changes_what_sms_share
        if behind and shared and not fresh:
            plan.refuse(name, _held_back(behind))
        elif work.difference.describe() and not (partitions_held and work.changes_partitions):
            plan.add(STAGE, name, _naming_members(work, deployment).step())
            order.append(name)
        # By the step that is planned now, or by one that an earlier plan of this run had.
        gets_ahead = name in order if shared else _wrote(work.host, "/partitions.conf")
        if failed and not fresh and _wrote(work.host, "/partitions.conf", "/opensm.conf"):
            _undo(plan, work.host, failed[0])
        elif behind and gets_ahead:
            plan.refuse(name, _left_out(behind))
    if any(work.host.name in order or work.difference.running for work in works):
        held = [work.host.name for work in works if work.changes_partitions and work.host.name not in order]
        order.extend(_plan_retirements(cluster, plan, [*behind, *held]))
    plan.batches[STAGE] = [[name] for name in order]


def changes_sms(cluster: Cluster, plan: Plan) -> bool:
    """Whether this run has changed an opensm, or plans to."""
    results = (result for host in cluster.working() for result in host.results)
    return STAGE in plan.steps or any(result.changed and result.stage in (STAGE, RESTORE_STAGE) for result in results)


def hosts_blocking_partitions(cluster: Cluster, plan: Plan) -> list[str]:
    """The hosts with an error that keeps the partitions from being deployed in this run.

    The managers are planned anew, since `plan` has the findings of other subjects too, and a role's has none of these.
    """
    hosts = [cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts]
    if failed := [host.name for host in hosts if any(result.failed for result in host.results_of(MODULE))]:
        return failed
    if all(host.failed for host in hosts):
        return [name for name in sm_hosts(cluster.inventory) if name in cluster.hosts or name in cluster.lost]
    own = Plan({stage: steps for stage, steps in plan.steps.items() if stage not in (STAGE, RESTORE_STAGE)})
    plan_opensm(cluster, own)
    planned = (change for steps in own.steps.get(STAGE, {}).values() for step in steps for change in step.changes)
    if _writes(planned, "/partitions.conf") or any(_wrote(host, "/partitions.conf") for host in hosts):
        return []
    return [name for name, findings in own.findings.items() if any(each.severity == ERROR for each in findings)]


def _refuse_cut_subnets(plan: Plan, deployment: Deployment, works: Sequence[Work]) -> bool:
    changing = [work.host.name for work in works if work.changes_partitions]
    if not changing:
        return False
    from ..ipoib import subnets  # TRANSITION

    findings = [cut.finding for cut in subnets.cuts_by_this_run(deployment)]
    if not findings and (unseen := subnets.unseen_hosts(deployment)):
        findings = [unseen]
    for finding in findings:
        plan.refuse(changing[0], finding)
    return bool(findings)


def _naming_members(work: Work, deployment: Deployment) -> Work:
    """The host can only count members. So it must for a file in another layout, which Linkup is to replace."""
    difference = work.difference
    before = rules_file.parse_if_ours(OPENSM_FACTS.of(work.host.survey).files.get(difference.layout.partitions))
    if before is None or not work.changes_partitions:
        return work
    lines = changes.describe(before, rules_file.parse(work.wanted.partitions), changes.owners_of(deployment))
    return replace(work, difference=difference._replace(partition_changes=list(lines)))


def _left_behind(cluster: Cluster, deployment: Deployment, following: set[str]) -> list[str]:
    """The managers that this run cannot change, and that could take over with other files."""
    behind = []
    for position, name in enumerate(sm_hosts(cluster.inventory)):
        host = cluster.hosts.get(name)
        if host is None:
            behind.append(name)
        elif name not in following and (OPENSM_FACTS.of(host.survey).processes or OPENSM_FACTS.of(host.survey).enabled):
            wanted = wanted_of(host.settings, position, deployment)
            if host.results_of(MODULE) or not is_up_to_date(host, wanted):
                behind.append(name)
    return behind


def _wrote(host: Host, *files: str) -> bool:
    """Whether this run has written any of these files there, and not restored it since."""
    results = host.results_of(MODULE)
    return bool(results) and results[-1].stage == STAGE and _writes(results[-1].values.get("changes", ()), *files)


def _writes(lines: Iterable[str], *files: str) -> bool:
    return any(line.startswith("write /") and file in line for line in lines for file in files)


def _undo(plan: Plan, host: Host, failed: str) -> None:
    restore = {"state": "restored", "sm_timeout": host.settings.sm_timeout}
    plan.add(RESTORE_STAGE, host.name, Step(MODULE, restore, [f"restore the previous files, as {failed} has"]))
    plan.batches.setdefault(RESTORE_STAGE, []).append([host.name])


def _left_out(behind: list[str]) -> Finding:
    seen = f"{name_some(behind)} did not get the partitions that this manager has"
    fix = "run again with every manager up, before opensm starts there"
    return Finding("sm-left-out", WHOLE_HOST, seen, "the same files on all managers", fix, WARNING)


def _held_back(behind: list[str]) -> Finding:
    return Finding(
        "sm-left-out",
        WHOLE_HOST,
        f"the change is held back: {name_some(behind)} cannot take it in this run, and would undo it on taking over",
        "the same partitions and options on all managers",
        "run with every host of subnet_managers up and within --limit; take one that is gone for good out of the group",
    )


def _plan_retirements(cluster: Cluster, plan: Plan, unready: list[str]) -> list[str]:
    """A manager that has left the group would go on standing by with partitions that nobody updates.

    It stays while any of those that could succeed it may lack the partitions."""
    names = set(sm_hosts(cluster.inventory))
    retired = [host for host in cluster.working() if host.name not in names and masters.as_sm_host(host).is_in_service]
    if unready:
        for host in retired:
            plan.note(host.name, f"stop opensm in a run that brings {name_some(unready)} up to date")
        return []
    for host in retired:
        stop = {"state": "stopped", "sm_timeout": host.settings.sm_timeout}
        plan.add(STAGE, host.name, Step(MODULE, stop, ["stop opensm, since the host has left subnet_managers"]))
    return [host.name for host in retired]


plan_managers, refusing_managers = plan_opensm, hosts_blocking_partitions  # TRANSITION
