"""Merges the pending changes of all subjects into one piece of work for each host, with one activation."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from ...module_utils.maintenance.marks import OwedPort
from ..core.cluster import Cluster, Host
from ..core.pending import Activation, Activator, CanaryKey, Needs, PendingChange, RolloutHooks
from ..core.plan import Plan, Step
from .proof import owed_ports
from .variables import RolloutSettings


@dataclass(frozen=True)
class HostWork:
    """One host's `steps`, which take its `cards` down, or perhaps the `whole_host`.

    Each of its `changes` comes with how to go back. `staged_only` are those that the steps do not load. `may_load` are
    further changes that they load only if they fall back to a reboot, which the steps `without_reboot` never do.
    """

    host: Host
    steps: Sequence[Step]
    changes: Mapping[CanaryKey, str]
    cards: Sequence[str] = ()
    whole_host: bool = False
    staged_only: Set[CanaryKey] = frozenset()
    may_load: Mapping[CanaryKey, str] = field(default_factory=dict)
    without_reboot: Sequence[Step] = ()
    removes: Set[str] = frozenset()
    begun: bool = False
    rank: int = 0

    @property
    def waits(self) -> bool:
        return RolloutSettings.of(self.host.settings).activation_canary == "require"

    @property
    def interrupts(self) -> bool:
        return bool(self.cards) or self.whole_host

    def owed_ports(self, cards: Collection[str] = ()) -> list[OwedPort]:
        return [port for port in owed_ports(self.host, cards) if port.card not in self.removes]

    @property
    def lines(self) -> list[str]:
        return [change.text for step in self.steps for change in step.changes]


def collect_work(cluster: Cluster, plan: Plan, hooks: Sequence[RolloutHooks], activator: Activator) -> list[HostWork]:
    pending: dict[str, list[PendingChange]] = {}
    for change in (change for each in hooks for change in each.pending(cluster, plan)):
        pending.setdefault(change.host, []).append(change)
    to_load = {
        name: due
        for name, changes in pending.items()
        if (due := [c for c in changes if c.needs != Needs.NOTHING or c.clears_foreign])
    }
    activations = activator.activations(cluster, plan, to_load) if to_load else {}
    merged = (
        _merge(host, pending[host.name], activations.get(host.name, Activation()), hooks)
        for host in cluster.working()
        if host.name in pending
    )
    return [work for work in merged if work.steps]


def _merge(
    host: Host, pending: Sequence[PendingChange], activation: Activation, hooks: Sequence[RolloutHooks]
) -> HostWork:
    pending = [change for change in pending if change.can_be_staged or _is_loaded(change, activation)]
    loaded = [change for change in pending if _is_loaded(change, activation)]
    staged = [change for change in pending if change.steps and not _is_loaded(change, activation)]
    staged_keys = _keys(change for change in staged if change.risky_when_staged)
    by_reboot: dict[CanaryKey, str] = {}
    for each in hooks if activation.reboots or activation.may_reboot else ():
        by_reboot |= each.loaded_by_reboot(host) if each.loaded_by_reboot else {}
    keys = staged_keys | _keys(loaded) | (by_reboot if activation.reboots else {})
    before = _each_once(step for change in pending for step in change.steps)
    after = _each_once(step for change in loaded for step in change.after)
    touched = [change for change in (*loaded, *staged) if change.interrupts]
    return HostWork(
        host,
        [*before, *activation.steps, *after],
        keys,
        cards=sorted({*activation.cards, *(change.card for change in touched if change.card)}),
        whole_host=activation.reboots or activation.may_reboot or any(change.card is None for change in touched),
        staged_only=staged_keys.keys() - (by_reboot.keys() if activation.reboots else ()),
        may_load={key: way_back for key, way_back in by_reboot.items() if key not in keys},
        without_reboot=[*before, *activation.without_reboot, *after],
        removes={card for change in loaded for card in change.removes},
        begun=any(change.begun for change in (*loaded, *staged)) or (bool(activation.cards) and not before),
        rank=max((change.rank for change in (*loaded, *staged)), default=0),
    )


def _is_loaded(change: PendingChange, activation: Activation) -> bool:
    if change.needs == Needs.NOTHING:
        return True
    if change.needs == Needs.REBOOT and not activation.reboots:
        return False
    return change.card in activation.cards if change.card else activation.reboots


def _keys(changes: Iterable[PendingChange]) -> dict[CanaryKey, str]:
    return {key: way_back for change in changes for key, way_back in change.keys.items()}


def _each_once(steps: Iterable[Step]) -> list[Step]:
    # Arguments hold lists, so steps cannot be hashed. A host has only a few.
    kept: list[Step] = []
    for step in steps:
        if step not in kept:
            kept.append(step)
    return kept


def hardware_of(host: Host) -> set[str]:
    """The PSIDs or models of the host's cards. A card that is gone shows its PSID only in the host's record."""
    cards = [(card.psid, card.model) for card in host.first_survey.cards]
    cards += [(port.psid, port.model) for port in host.recorded.missing]
    return {(psid or "").upper() or model or "unknown cards" for psid, model in cards} or {"software RDMA"}
