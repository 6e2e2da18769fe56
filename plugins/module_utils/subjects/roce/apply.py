"""Configures the RoCE interfaces of this host."""

import time
from typing import NamedTuple, Optional, Sequence

from ...base.finding import WHOLE_HOST, Refusal
from ...base.operations import Change
from ...base.outcome import Outcome
from ...network import links, routing
from ...network.apply import HostState, apply
from ...network.interface import Interface
from . import rollback
from .api import CONFIRM, ConfiguredRail, RoceResult
from .compare import Desired, compare, unconfirmed_change
from .guards import check_work
from .host import look


class Limits(NamedTuple):
    """In seconds. `rollback_after` is None if the management link may not be changed."""

    timeout: int
    rollback_after: Optional[int] = None


def converge(desired: Desired, limits: Limits, outcome: Outcome) -> RoceResult:
    _, ports, facts = look(links.TOPIC, routing.TOPIC)
    work = compare(desired, ports, facts.network)
    if work.changes():
        if facts.unconfirmed:
            raise Refusal(unconfirmed_change())
        is_risky = check_work(work, ports, limits.rollback_after is not None)
        is_armed = is_risky and not outcome.check_mode
        if is_armed:
            rollback.arm(work, limits.timeout + (limits.rollback_after or 0))
        deadline = time.monotonic() + limits.timeout
        apply(work, _state, limits.timeout, outcome)
        if not (outcome.check_mode or outcome.errors):
            _wait_for_carriers(work.started, deadline)
        if is_armed and not outcome.errors:
            rollback.restart_timer()
    return RoceResult([ConfiguredRail(each.name, each.guid, each.addresses, each.table) for each in work.wanted])


def confirm(outcome: Outcome) -> None:
    """That this runs at all shows that the controller still reaches the host."""
    if look().facts.unconfirmed and (outcome.check_mode or rollback.disarm()):
        outcome.changed(Change(CONFIRM, WHOLE_HOST, "keep the change to the management link"))


def _state() -> HostState:
    _, ports, facts = look(links.TOPIC, routing.TOPIC)
    return HostState(ports, facts.network)


def _wait_for_carriers(started: Sequence[Interface], deadline: float) -> None:
    """A link that was down takes seconds to train. One that never comes has its own finding in the report."""
    while time.monotonic() < deadline:
        facts = look().facts.network
        if all(link and link.carrier for link in (facts.parent_on(each.guid) for each in started)):
            return
        time.sleep(0.5)
