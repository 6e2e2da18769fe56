"""What each role answers for in a user's play, where no report need follow it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...module_utils.finding import WHOLE_HOST, Finding
from ..diagnosis.diagnose import diagnose, root_causes
from ..diagnosis.unfixed import before_the_rehearsal, unfixed
from ..drivers.subject import SUBJECT as DRIVERS
from ..fabric.subject import SUBJECT as FABRIC
from ..firmware.subject import SUBJECT as FIRMWARE
from ..ipoib.subject import SUBJECT as IPOIB
from ..plan import Plan
from ..probe.subject import SUBJECT as PROBE
from ..rack import Rack
from ..rollout.holds import failing_the_run
from ..subject import Subject
from ..subjects import SUBJECTS, final_plan, make_plan
from ..upgrades.subject import SUBJECT as UPGRADES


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


def plan_of_role(name: str, rack: Rack, earlier: Collection[str] = ()) -> Plan:
    """Without the other subjects' steps: this role takes none of them, so none is shown and nothing waits for one.

    In check mode the work of the `earlier` roles is still to do, and so stays in the plan.
    With no name, as in Linkup's playbooks, everything is planned.
    """
    if not name:
        return make_plan(rack)
    names = {name, *earlier} if rack.check_mode else {name}
    own = [role.subject for each, role in ROLES.items() if each in names]
    return make_plan(rack, [subject for subject in SUBJECTS if subject in own])


def errors_of_role(name: str, rack: Rack, earlier: Collection[str] = ()) -> dict[str, list[Finding]]:
    """What the role refused or left undone. What a later role is to mend, such as a port in INIT, is no error yet."""
    if name == "prove" and not rack.check_mode:
        found = diagnose(rack, final_plan(rack))
    elif name == "prove":
        found = unfixed(rack, plan_of_role(name, before_the_rehearsal(rack), earlier))
    else:
        plan = plan_of_role(name, rack, earlier)
        found = {host: list(findings) for host, findings in plan.findings.items()}
        if not rack.check_mode:
            for host_name, finding in _left_undone(name, rack, plan):
                found.setdefault(host_name, []).append(finding)
    errors = {
        host.name: failing_the_run(root_causes(found.get(host.name, ()), host.survey)) for host in rack.hosts.values()
    }
    return {host: findings for host, findings in errors.items() if findings}


def _left_undone(name: str, rack: Rack, plan: Plan) -> Iterator[tuple[str, Finding]]:
    role = ROLES[name]
    if role.subject is UPGRADES:
        # The planners refuse no kernel that is beyond mending; only the rules tell of it.
        for host in rack.working():
            yield from ((host.name, finding) for rule in UPGRADES.host_rules for finding in rule(host))
    if role.orders_hosts:
        seen = f"the role {name} ended before this host's turn"
        held = Finding("rollout-held", WHOLE_HOST, seen, "its turn", "run again")
        yield from ((waiting, held) for batch in plan.batches_of(name) for waiting in batch)
