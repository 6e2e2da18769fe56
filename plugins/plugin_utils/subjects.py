"""The subjects, from the bottom layer up, and what they say together."""

from collections.abc import Iterable
from dataclasses import replace

from .doctor.baseline import SUBJECT as BASELINE
from .drift.subject import SUBJECT as DRIFT
from .drivers.subject import SUBJECT as DRIVERS
from .fabric.subject import SUBJECT as FABRIC
from .firmware.subject import SUBJECT as FIRMWARE
from .image.subject import SUBJECT as IMAGE
from .inventory.model import Inventory
from .ipoib.subject import SUBJECT as IPOIB
from .links.subject import SUBJECT as LINKS
from .logs.subject import SUBJECT as LOGS
from .mpi.subject import SUBJECT as MPI
from .plan import Plan
from .platforms.subject import SUBJECT as PLATFORMS
from .probe.peers import before_the_proof
from .probe.subject import SUBJECT as PROBE
from .rack import Rack
from .retirement.subject import SUBJECT as RETIREMENT
from .rollout.subject import SUBJECT as ROLLOUT
from .run.faults import SUBJECT as RUN
from .run.lock_plan import yield_to_other_run
from .subject import Subject
from .upgrades.subject import SUBJECT as UPGRADES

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


def record(rack: Rack) -> None:
    if rack.goal == "provision" and not rack.check_mode:
        for subject in SUBJECTS:
            for recorder in subject.recorders:
                recorder(rack)


def make_plan(rack: Rack, subjects: Iterable[Subject] = SUBJECTS) -> Plan:
    plan = Plan()
    for subject in (RETIREMENT,) if rack.goal == "retire" else subjects:
        for planner in subject.planners:
            planner(rack, plan)
    return yield_to_other_run(rack, plan)


def final_plan(rack: Rack) -> Plan:
    """Planners pass over a host that has failed. If it failed only its proof, what they had refused it still holds."""
    plan = make_plan(rack)
    failed = (before_the_proof(host) for host in rack.hosts.values() if host.failed)
    if unproven := {host.name: host for host in failed if not host.failed}:
        refusals = make_plan(replace(rack, hosts=rack.hosts | unproven)).findings
        for name in unproven:
            for finding in refusals.get(name, ()):
                plan.refuse(name, finding)
    return plan
