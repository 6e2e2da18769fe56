"""What each role answers for in a user's play, where no report need follow it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...module_utils.base.finding import WHOLE_HOST, Finding
from ..core.cluster import Cluster
from ..core.plan import Plan
from ..core.subject import Subject
from ..registry import SUBJECTS, final_plan, make_plan
from ..rollout.holds import failing_the_run
from ..subjects.drivers.subject import SUBJECT as DRIVERS
from ..subjects.firmware.subject import SUBJECT as FIRMWARE
from ..subjects.ipoib.subject import SUBJECT as IPOIB
from ..subjects.kernel.subject import SUBJECT as UPGRADES
from ..subjects.opensm.subject import SUBJECT as FABRIC
from ..subjects.probe.subject import SUBJECT as PROBE
from .diagnose import diagnose, root_causes
from .unfixed import before_the_rehearsal, unfixed


class Role(NamedTuple):
    """A role that `orders_hosts` takes them in turns of its own, in the stage of its name."""

    subject: Subject
    orders_hosts: bool = False


ROLES = {
    "kernel": Role(UPGRADES),
    "drivers": Role(DRIVERS),
    "firmware": Role(FIRMWARE, orders_hosts=True),
    "opensm": Role(FABRIC, orders_hosts=True),
    "ipoib": Role(IPOIB),
    "reboot": Role(UPGRADES, orders_hosts=True),
    "prove": Role(PROBE),
}


def plan_of_role(name: str, cluster: Cluster, earlier: Collection[str] = ()) -> Plan:
    """Without the other subjects' steps: this role takes none of them, so none is shown and nothing waits for one.

    In check mode the work of the `earlier` roles is still to do, and so stays in the plan.
    With no name, as in Linkup's playbooks, everything is planned.
    """
    if not name:
        return make_plan(cluster)
    names = {name, *earlier} if cluster.check_mode else {name}
    own = [role.subject for each, role in ROLES.items() if each in names]
    return make_plan(cluster, [subject for subject in SUBJECTS if subject in own])


def errors_of_role(name: str, cluster: Cluster, earlier: Collection[str] = ()) -> dict[str, list[Finding]]:
    """What the role refused or left undone. What a later role is to mend, such as a port in INIT, is no error yet."""
    if name == "prove" and not cluster.check_mode:
        found = diagnose(cluster, final_plan(cluster))
    elif name == "prove":
        found = unfixed(cluster, plan_of_role(name, before_the_rehearsal(cluster), earlier))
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
    role = ROLES[name]
    if role.subject is UPGRADES:
        # The planners refuse no kernel that is beyond mending; only the rules tell of it.
        for host in cluster.working():
            yield from ((host.name, finding) for rule in UPGRADES.host_rules for finding in rule(host))
    if role.orders_hosts:
        seen = f"the role {name} ended before this host's turn"
        held = Finding("rollout-held", WHOLE_HOST, seen, "its turn", "run again")
        yield from ((waiting, held) for batch in plan.batches_of(name) for waiting in batch)
