"""Reads the marks of all hosts, and plans the steps that set and clear them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.maintenance.cards import CARD_FACTS
from ...module_utils.maintenance.marks import MARKS, Mark, MarksArgs
from ..core.cluster import Cluster, Host
from ..core.pending import CanaryKey
from ..core.plan import Step
from .notes import note_path, noted_canaries
from .variables import RolloutSettings
from .work import HostWork, hardware_of


@dataclass(frozen=True)
class Marking(Step):
    """One host's step also brings the controller's `notes` up to date."""

    notes: Mapping[Path, Mark | None] = field(default_factory=dict)


@dataclass
class Update:
    """For one change: the marks that hold, the canaries that are no longer waited for, and the controller's note."""

    note: Mark | None = None
    open: list[Mark] = field(default_factory=list)
    closed: set[str] = field(default_factory=set)


def marks_on(host: Host) -> list[Mark]:
    return CARD_FACTS.of(host.survey).marks or []


def own_marks(host: Host) -> list[Mark]:
    return [mark for mark in marks_on(host) if mark.canary == host.name]


def marks_in(hosts: Iterable[Host]) -> dict[str, dict[str, Mark]]:
    """By the change's key and the canary."""
    found: dict[str, dict[str, Mark]] = {}
    for host in hosts:
        for mark in marks_on(host):
            found.setdefault(mark.change, {}).setdefault(mark.canary, mark)
    return found


def unexplained_losses(cluster: Cluster, forgotten: Set[str]) -> list[str]:
    """Hosts that give no survey, and may have died as the canary of a run that marked no other host."""
    suspects = [
        name
        for name, findings in cluster.lost.items()
        if name not in forgotten and RolloutSettings.of(cluster.inventory.hosts[name]).canary is not False
        if all(finding.code != "os-unsupported" for finding in findings)
    ]
    if not suspects:
        return []
    known = {mark.canary for host in cluster.hosts.values() for mark in marks_on(host)}
    known |= noted_canaries(cluster.inventory.directory)
    return [name for name in suspects if name not in known]


def marking_steps(
    cluster: Cluster, updates: Mapping[CanaryKey, Update], busy: Mapping[str, HostWork]
) -> Iterator[tuple[str, Marking]]:
    """Every host with the hardware is marked, also one that does not need the change yet: it may by the next run."""
    notes = {
        note_path(cluster.inventory.directory, change): next(iter(update.open), None)
        for change, update in updates.items()
        if (update.note not in update.open if update.open else update.note and update.note.canary in update.closed)
    }
    if not notes and not any(update.open or update.closed for update in updates.values()):
        return
    for host in cluster.hosts.values():
        if CARD_FACTS.of(host.survey).marks is None or any(result.failed for result in host.results_of(MARKS)):
            continue
        add, clear = _difference(host, updates, busy.get(host.name))
        if add or clear or notes:
            yield host.name, Marking(MARKS, MarksArgs(add, clear), resurvey="never", notes=notes)
            notes = {}


def _difference(
    host: Host, updates: Mapping[CanaryKey, Update], work: HostWork | None
) -> tuple[Sequence[Mark], Sequence[Mark]]:
    present = {(mark.change, mark.canary): mark for mark in marks_on(host)}
    hardware = hardware_of(host) | {change.hardware for change in (work.changes if work else ())}
    add = [
        mark
        for change, update in updates.items()
        for mark in update.open
        if (change.hardware in hardware or mark.canary == host.name) and (mark.change, mark.canary) not in present
    ]
    closed = ((change.stored, canary) for change, update in updates.items() for canary in sorted(update.closed))
    return add, [present[name] for name in closed if name in present]
