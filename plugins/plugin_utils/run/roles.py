"""What each role answers for in a user's play, where no report need follow it."""

from typing import NamedTuple

from ...module_utils.finding import ERROR, WHOLE_HOST, Finding
from ..diagnosis.diagnose import diagnose, root_causes
from ..drivers.subject import SUBJECT as DRIVERS
from ..fabric.subject import SUBJECT as FABRIC
from ..firmware.subject import SUBJECT as FIRMWARE
from ..ipoib.subject import SUBJECT as IPOIB
from ..plan import Plan
from ..probe.subject import SUBJECT as PROBE
from ..rack import Rack
from ..subject import Subject
from ..subjects import make_plan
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


def errors_of_role(name: str, rack: Rack) -> dict[str, list[Finding]]:
    """What the role refused or left undone. What a later role is to mend, such as a port in INIT, is no error yet."""
    role = ROLES[name]
    if role.subject is PROBE and not rack.check_mode:
        found = diagnose(rack, make_plan(rack))
    else:
        # Without the other subjects' steps: this role takes none of them, so nothing may wait for one.
        plan = Plan()
        for planner in role.subject.planners:
            planner(rack, plan)
        found = {host: list(findings) for host, findings in plan.findings.items()}
        for host in rack.working() if role.subject is UPGRADES and not rack.check_mode else ():
            found.setdefault(host.name, []).extend(each for rule in UPGRADES.host_rules for each in rule(host))
        for batch in plan.batches_of(name) if role.orders_hosts and not rack.check_mode else ():
            for waiting in batch:
                seen = f"the role {name} ended before this host's turn"
                found.setdefault(waiting, []).append(Finding("rollout-held", WHOLE_HOST, seen, "its turn", "run again"))
    errors = {
        host.name: [each for each in root_causes(found.get(host.name, ()), host.survey) if each.severity == ERROR]
        for host in rack.hosts.values()
    }
    return {host: findings for host, findings in errors.items() if findings}
