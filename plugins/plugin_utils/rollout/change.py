"""What a subject tells the rollout: the work that is pending on a host, and how a change has turned out on one."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ...module_utils.base.finding import Finding
from ..core.cluster import Host
from ..core.plan import Step


class Change(NamedTuple):
    """What one canary proves for all hosts with its `hardware`, which is a PSID or a model.

    `target` is stored on the hosts, so a subject never changes how it spells one. `text` is for people.
    """

    hardware: str
    target: str
    text: str

    @property
    def key(self) -> str:
        return re.sub(r"[^\w.-]", "_", f"{self.hardware}-{self.target}")

    def __str__(self) -> str:
        return f"{self.text} on {self.hardware}"


@dataclass(frozen=True)
class PendingWork:
    """One host's `steps`, which take its `cards` down. Each of its `changes` comes with how to go back.

    `staged_only` are changes that the steps do not load. `may_load` are further changes that they load only if they
    come to a reboot, which the steps `without_reboot` never do. A host where a change has `begun` is the best canary
    for it. Of hosts that are otherwise alike, the lowest `rank` goes first.
    """

    host: Host
    steps: Sequence[Step]
    changes: Mapping[Change, str]
    cards: Sequence[str] = ()
    may_reboot: bool = False
    staged_only: Set[Change] = frozenset()
    may_load: Mapping[Change, str] = field(default_factory=dict)
    without_reboot: Sequence[Step] = ()
    begun: bool = False
    rank: int = 0

    @property
    def waits(self) -> bool:
        return self.host.settings.activation_canary == "require"

    @property
    def interrupts(self) -> bool:
        return bool(self.cards) or self.may_reboot

    @property
    def lines(self) -> list[str]:
        return [line for step in self.steps for line in step.changes]


@dataclass(frozen=True, kw_only=True)
class Predicted(Step):
    """A step whose module is not run in check mode, since its files would have to be sent to the host."""

    diffs: list[dict[str, str]]


class Status(IntEnum):
    """The worst first."""

    FAILED = 0
    UNCLEAR = 1
    RUNNING = 2


class Result(NamedTuple):
    """What a host that already has a change shows of it on its `cards`. `why` explains any status but RUNNING.

    `error` is reported on the host. Only a host that `vouches`, because Linkup made the change there, can take the
    place of a canary. Any host can stop the change.
    """

    change: Change
    status: Status
    why: str = ""
    cards: Sequence[str] = ()
    error: Finding | None = None
    way_back: str = ""
    vouches: bool = True


def hardware_of(host: Host) -> set[str]:
    """A card that has lost its driver, or is gone, shows its PSID only in the host's record."""
    cards = [(card.psid, card.model) for card in host.first_survey.cards]
    cards += [(port.psid, port.model) for port in host.recorded.missing]
    return {(psid or "").upper() or model or "unknown cards" for psid, model in cards} or {"software RDMA"}
