"""Plans the subnet managers: one at a time, standbys first, and never so that two of them would differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...module_utils.opensm import binding, compare, options
from ...module_utils.opensm.evidence import MASTER
from ...module_utils.opensm.wanted import Wanted
from ..inventory.model import Settings
from ..plan import Plan, Step
from ..rack import Host, Rack
from ..text import name_some
from . import masters, render, running
from .deployment import Deployment, never_known
from .members import managers
from .rules import duplicate_guids

MODULE = "opensm"
STAGE = "opensm"
RESTORE_STAGE = "opensm-restore"
# Managers may differ in these.
_OWN_OPTIONS = {"sm_priority", "guid", "log_file"}


@dataclass(frozen=True)
class Work:
    host: Host
    wanted: Wanted
    difference: compare.Difference

    @property
    def changes_partitions(self) -> bool:
        return any(change.path == self.difference.layout.partitions for change in self.difference.files)

    @property
    def changes_shared_options(self) -> bool:
        changes = (change for change in self.difference.files if "/opensm.conf" in change.path)
        names = (options.changed(options.parse(old), options.parse(new)) for _, old, new in changes)
        # Where no option shows a change, a secret key has gone.
        return any(not changed or set(changed) - _OWN_OPTIONS for changed in names)

    @property
    def changes_what_managers_share(self) -> bool:
        return self.changes_partitions or self.changes_shared_options

    @property
    def turn(self) -> tuple[bool, int]:
        """The master goes last, whatever its priority."""
        rules = any(local and local.state == MASTER for local in self.host.survey.opensm.local.values())
        return rules, options.number(options.parse(self.wanted.options)["sm_priority"]) or 0

    def step(self) -> Step:
        return Step(MODULE, module_options(self.host.settings, self.wanted), self.difference.describe())


def module_options(settings: Settings, wanted: Wanted) -> dict[str, Any]:
    rendered = {name: value for name, value in wanted._asdict().items() if name not in ("ports", "adopt", "reload")}
    return {
        "state": "reloaded" if wanted.reload else "started",
        "rendered": rendered,
        "sm_ports": [{key: value for key, value in match._asdict().items() if value} for match in wanted.ports],
        "sm_adopt": wanted.adopt,
        "sm_timeout": settings.sm_timeout,
    }


def wanted_of(settings: Settings, position: int, deployment: Deployment) -> Wanted:
    return Wanted(
        *render.opensm_conf(settings, position),
        partitions=deployment.text,
        partitions_stated=deployment.stated,
        known_guids=deployment.known.text() if deployment.stated and deployment.known.hosts else None,
        ports=masters.port_matches(settings),
        adopt=settings.sm_adopt,
    )


def plan_managers(rack: Rack, plan: Plan) -> None:
    present = [name for name in managers(rack.inventory) if name in rack.hosts]
    if rack.goal != "provision" or not present:
        return
    deployment = Deployment(rack)
    # Those with work in an earlier stage may yet show new ports.
    pending = {name for hosts in plan.steps.values() for name in hosts}
    works = _compare_all(rack, plan, deployment, pending)
    # Only a manager whose port is yet to come can be trusted to follow later in this run.
    coming = {name for name in present if name in pending and not masters.allowed_ports(rack.hosts[name])}
    behind = _left_behind(rack, deployment, {*(work.host.name for work in works), *coming})
    fresh = masters.is_fresh(rack)
    members_hold = _judge_members(rack, plan, deployment, works, pending, fresh)

    failed = [name for name in behind if name in rack.hosts and rack.hosts[name].results_of(MODULE)]
    order = []
    for work in sorted(works, key=lambda work: work.turn):
        name = work.host.name
        shared = work.changes_what_managers_share
        if behind and shared and not fresh:
            plan.refuse(name, _held_back(behind))
        elif work.difference.describe() and not (members_hold and work.changes_partitions):
            plan.add(STAGE, name, work.step())
            order.append(name)
        if failed and not fresh and _wrote(work.host, "/partitions.conf", "/opensm.conf"):
            _undo(plan, work.host, failed[0])
        elif behind and (name in order if shared else _wrote(work.host, "/partitions.conf")):
            plan.refuse(name, _left_out(behind))
    if any(work.host.name in order or work.difference.running for work in works):
        held = [work.host.name for work in works if work.changes_partitions and work.host.name not in order]
        order.extend(_plan_retirements(rack, plan, [*behind, *held]))
    plan.batches[STAGE] = [[name] for name in order]


def _compare_all(rack: Rack, plan: Plan, deployment: Deployment, pending: set[str]) -> list[Work]:
    works = []
    owners, astray = masters.Owners(rack, deployment.guids_of), _masters_astray(rack, deployment)
    for position, name in enumerate(managers(rack.inventory)):
        host = rack.hosts.get(name)
        if host is None or host.failed:
            continue
        wanted, seen = wanted_of(host.settings, position, deployment), masters.as_manager(host)
        if not binding.candidates(seen.adapters, wanted.ports):
            names = ", ".join(rule.name for rule in deployment.rules)
            later = f"run opensm, with the partitions {names}, once an InfiniBand port is up"
            plan.note(name, later if name in pending else f"no opensm: {binding.no_port(seen.adapters.ports).seen}")
            continue
        try:
            difference = compare.compare(seen, wanted)
            # The files are right and the ports are not, as when someone put a file back and sent no signal.
            idle = not difference.describe() and not host.results_of(MODULE)
            if idle and any(port.guid in astray for port in difference.ports):
                wanted = wanted._replace(reload=True)
                difference = compare.compare(seen, wanted)
        except Refusal as refusal:
            plan.refuse(name, refusal.finding)
            continue
        obstacles = list(masters.in_the_way(host, difference.contenders, owners))
        if difference.contenders and not deployment.stated and (danger := running.would_open(host, wanted, rack)):
            obstacles.append(danger)
        for finding in obstacles:
            plan.refuse(name, finding)
        if not obstacles:
            works.append(Work(host, wanted, difference))
    return works


def _masters_astray(rack: Rack, deployment: Deployment) -> set[str]:
    """The GUIDs of the masters under which a port holds other keys than the inventory gives it."""
    return {
        master.guid
        for host in (rack.hosts.values() if deployment.stated else ())
        for port in host.survey.ports
        if (master := host.survey.opensm.masters.get(port.name)) and not port.virtual and deployment.mismatch(port)
    }


def _judge_members(
    rack: Rack, plan: Plan, deployment: Deployment, works: Sequence[Work], pending: set[str], fresh: bool
) -> bool:
    """Says what there is to say of the members, and whether that holds a change of the partitions back."""
    if not works:
        return False
    name = works[0].host.name
    for finding in (*deployment.without_full_member(), *deployment.node_guids()):
        plan.refuse(name, finding)
    if deployment.remembered:
        plan.note(name, f"keep the last known GUIDs of {name_some(deployment.remembered)}, not reached by this run")
    at_risk = bool(deployment.never_known) and any(_drops_unclaimed_port(work.host, deployment) for work in works)
    later = [] if at_risk else [member for member in deployment.never_known if member in pending]
    if later:
        plan.note(name, f"add {name_some(later)} to the partitions once their ports are up")
    unknown = [member for member in deployment.never_known if at_risk or member not in pending]
    if unknown:
        plan.refuse(name, never_known(unknown))
    changing = any(work.changes_partitions for work in works)
    # Two hosts with one GUID would each get the other's partitions.
    twins = duplicate_guids(rack) if deployment.stated else ()
    misfits = [*deployment.misfits(), *twins] if changing else []
    for member, finding in misfits:
        plan.refuse(member, finding)
    # A new fabric does not wait for a dead host, which has no key to lose.
    dead_only = all(member in rack.lost or member in rack.hosts for member in unknown)
    return bool(misfits) or at_risk or (bool(unknown) and not (fresh and dead_only))


def _drops_unclaimed_port(manager: Host, deployment: Deployment) -> bool:
    """Such a port may be that of a member whose GUIDs are not known."""
    meaning = running.meaning_on(manager)
    if meaning is None:
        return True
    claimed = {guid for guids in deployment.guids_of.values() for guid in guids}
    kept = {(rule.key, member) for rule in deployment.rules for member in rule.members}
    return any(
        member.startswith("0x") and member not in claimed and (key, member) not in kept
        for key, members in meaning.members.items()
        for member in members
    )


def _left_behind(rack: Rack, deployment: Deployment, following: set[str]) -> list[str]:
    """The managers that this run cannot change, and that could take over with other files."""
    behind = []
    for position, name in enumerate(managers(rack.inventory)):
        host = rack.hosts.get(name)
        if host is None:
            behind.append(name)
        elif name not in following and (host.survey.opensm.processes or host.survey.opensm.enabled):
            wanted = wanted_of(host.settings, position, deployment)
            if host.results_of(MODULE) or not _is_up_to_date(host, wanted):
                behind.append(name)
    return behind


def _is_up_to_date(host: Host, wanted: Wanted) -> bool:
    try:
        difference = compare.compare(masters.as_manager(host), wanted)
    except Refusal:
        return False
    return wanted.partitions in host.survey.opensm.files.values() and not (
        Work(host, wanted, difference).changes_what_managers_share
    )


def _wrote(host: Host, *files: str) -> bool:
    """Any of these, in this run and for good."""
    results = host.results_of(MODULE)
    changes = results[-1].values.get("changes", ()) if results and results[-1].stage == STAGE else ()
    return any(change.startswith("write /") and file in change for change in changes for file in files)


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


def _plan_retirements(rack: Rack, plan: Plan, unready: list[str]) -> list[str]:
    """A manager that has left the group would go on standing by with partitions that nobody updates.

    It stays while any of those that could succeed it may lack the partitions."""
    names = set(managers(rack.inventory))
    retired = [
        host
        for host in rack.working()
        if host.name not in names and host.survey.system.family and compare.is_in_service(masters.as_manager(host))
    ]
    if unready:
        for host in retired:
            plan.note(host.name, f"stop opensm in a run that brings {name_some(unready)} up to date")
        return []
    for host in retired:
        stop = {"state": "stopped", "sm_timeout": host.settings.sm_timeout}
        plan.add(STAGE, host.name, Step(MODULE, stop, ["stop opensm, since the host has left subnet_managers"]))
    return [host.name for host in retired]
