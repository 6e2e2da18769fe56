"""Asks each subject, in the registry's order, what to survey, to do and to record."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

from ...module_utils.base.finding import Finding
from ..core.cluster import Cluster, Goal, Host
from ..core.inventory import Inventory
from ..core.plan import Plan
from ..core.settings import Settings
from ..core.subject import Subject
from ..registry import SUBJECTS
from .lock_plan import yield_to_other_run


def with_loaded_files(inventory: Inventory) -> Inventory:
    loaders = (loader for subject in SUBJECTS for loader in subject.loaders)
    return replace(inventory, loaded={loader.name: loader.load(inventory) for loader in loaders})


def survey_topics(inventory: Inventory) -> dict[str, list[str]]:
    topics = {
        name: {topic for subject in SUBJECTS for topic in subject.topics(settings)}
        for name, settings in inventory.hosts.items()
    }
    for group, more in (item for subject in SUBJECTS for item in subject.group_topics.items()):
        for name in inventory.groups.get(group, ()):
            topics[name].update(more)
    return {name: sorted(wanted) for name, wanted in topics.items()}


def is_image(settings: Settings, goal: Goal) -> bool:
    return goal == "provision" and any(subject.is_image(settings) for subject in SUBJECTS)


def make_plan(cluster: Cluster, subjects: Iterable[Subject] = SUBJECTS) -> Plan:
    # The guards of all subjects, also in a role that plans only one.
    guards: dict[str, list[Callable[[Cluster], Iterable[Finding]]]] = {}
    for stage, guard in (item for subject in SUBJECTS for item in subject.guards.items()):
        guards.setdefault(stage, []).append(guard)
    plan = Plan(guards=guards)
    active = [subject for subject in subjects if cluster.goal in subject.goals]
    for planner in chain(*(each.planners for each in active), *(each.last_planners for each in active)):
        planner(cluster, plan)
    return yield_to_other_run(cluster, plan)


def final_plan(cluster: Cluster) -> Plan:
    """The plan for the report. Planners pass over a failed host; one that failed only its proof keeps its refusals."""
    plan = make_plan(cluster)
    failed = (_before_the_proof(host) for host in cluster.hosts.values() if host.failed)
    if unproven := {host.name: host for host in failed if not host.failed}:
        refusals = make_plan(replace(cluster, hosts=cluster.hosts | unproven)).findings
        for name in unproven:
            for finding in refusals.get(name, ()):
                plan.refuse(name, finding)
    return plan


def record(cluster: Cluster) -> None:
    if cluster.goal == "provision" and not cluster.check_mode:
        for subject in SUBJECTS:
            for recorder in subject.recorders:
                recorder(cluster)


def _before_the_proof(host: Host) -> Host:
    results = [each for each in host.results if not any(subject.is_proof(each) for subject in SUBJECTS)]
    return replace(host, results=results)
