"""The subjects, from the bottom layer up, and what they say together."""

from collections.abc import Iterable
from dataclasses import replace

from .core.cluster import Cluster
from .core.inventory import Inventory
from .core.plan import Plan
from .core.subject import Subject
from .doctor.baseline import SUBJECT as BASELINE
from .engine.faults import SUBJECT as RUN
from .engine.lock_plan import yield_to_other_run
from .rollout.subject import SUBJECT as ROLLOUT
from .subjects.drift.subject import SUBJECT as DRIFT
from .subjects.drivers.subject import SUBJECT as DRIVERS
from .subjects.firmware.subject import SUBJECT as FIRMWARE
from .subjects.image.subject import SUBJECT as IMAGE
from .subjects.ipoib.subject import SUBJECT as IPOIB
from .subjects.kernel.subject import SUBJECT as UPGRADES
from .subjects.links.subject import SUBJECT as LINKS
from .subjects.logs.subject import SUBJECT as LOGS
from .subjects.mpi.subject import SUBJECT as MPI
from .subjects.opensm.subject import SUBJECT as FABRIC
from .subjects.platforms.subject import SUBJECT as PLATFORMS
from .subjects.probe.peers import before_the_proof
from .subjects.probe.subject import SUBJECT as PROBE
from .subjects.retire.subject import SUBJECT as RETIREMENT

SUBJECTS = (
    RUN,
    PLATFORMS,
    LOGS,
    UPGRADES,
    DRIVERS,
    FIRMWARE,
    ROLLOUT,
    LINKS,
    FABRIC,
    IPOIB,
    PROBE,
    MPI,
    DRIFT,
    BASELINE,
    IMAGE,
    RETIREMENT,
)
FAULTS = {fault.code: fault for subject in SUBJECTS for fault in subject.faults}


def survey_topics(inventory: Inventory) -> dict[str, list[str]]:
    topics = {
        name: {topic for subject in SUBJECTS for topic in subject.topics(settings)}
        for name, settings in inventory.hosts.items()
    }
    for group, more in (item for subject in SUBJECTS for item in subject.group_topics.items()):
        for name in inventory.groups.get(group, ()):
            topics[name].update(more)
    return {name: sorted(wanted) for name, wanted in topics.items()}


def record(cluster: Cluster) -> None:
    if cluster.goal == "provision" and not cluster.check_mode:
        for subject in SUBJECTS:
            for recorder in subject.recorders:
                recorder(cluster)


def make_plan(cluster: Cluster, subjects: Iterable[Subject] = SUBJECTS) -> Plan:
    plan = Plan()
    for subject in (RETIREMENT,) if cluster.goal == "retire" else subjects:
        for planner in subject.planners:
            planner(cluster, plan)
    return yield_to_other_run(cluster, plan)


def final_plan(cluster: Cluster) -> Plan:
    """Planners pass over a host that has failed. If it failed only its proof, what they had refused it still holds."""
    plan = make_plan(cluster)
    failed = (before_the_proof(host) for host in cluster.hosts.values() if host.failed)
    if unproven := {host.name: host for host in failed if not host.failed}:
        refusals = make_plan(replace(cluster, hosts=cluster.hosts | unproven)).findings
        for name in unproven:
            for finding in refusals.get(name, ()):
                plan.refuse(name, finding)
    return plan
