"""How a subject takes part in the rollout: the changes that are pending on a host, and how well one works."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import NamedTuple

from ...module_utils.base.finding import Finding
from .cluster import Cluster, Host
from .plan import Plan, Step


class CanaryKey(NamedTuple):
    """What one canary proves for all hosts with the same `hardware`, which is a PSID or a model.

    `target` is stored on the hosts, so a subject never changes how it spells one. `text` is for people.
    """

    hardware: str
    target: str
    text: str

    @property
    def stored(self) -> str:
        return re.sub(r"[^\w.-]", "_", f"{self.hardware}-{self.target}")

    def __str__(self) -> str:
        return f"{self.text} on {self.hardware}"


class Needs(Enum):
    """What loads a change after its steps have run. A reboot can take the place of a reset."""

    NOTHING = "nothing"
    RESET = "reset"
    REBOOT = "reboot"


@dataclass(frozen=True)
class PendingChange:
    """One change to one card of a host, or to the whole host if `card` is None.

    A host takes the `steps` of all its changes, in registry order and equal ones only once; then one activation, the
    steps `after` it, and the proof. If the activation may not load a change, the change is only staged: its `steps`
    run, and its canary stays unproven. One without steps is then left out.
    """

    host: str
    card: str | None = None
    # What a canary must prove first, each with how to go back. With none, the change only waits for its batch.
    keys: Mapping[CanaryKey, str] = field(default_factory=dict)
    steps: Sequence[Step] = ()
    needs: Needs = Needs.NOTHING
    # What the reset or reboot loads, as the card's journal spells it, such as "firmware 20.39.1002".
    loads: Sequence[str] = ()
    after: Sequence[Step] = ()
    # The steps themselves take the card, or the host, down. They get the settings' `interruption_options`.
    interrupts: bool = False
    # The cards that the change takes away for good, such as virtual functions. The proof does not ask for their ports.
    removes: Collection[str] = ()
    # False if the steps must not run without their activation. The change is then left out whole.
    can_be_staged: bool = True
    # False if staging alone puts nothing at risk, and so needs no canary.
    risky_when_staged: bool = True
    # The steps leave none of somebody else's settings pending on the host. Check mode cannot see that for itself.
    clears_foreign: bool = False
    # A host where the change has begun is the best canary for it. After that, the lowest rank goes first.
    begun: bool = False
    rank: int = 0


class Health(IntEnum):
    """The worst first."""

    FAILED = 0
    UNCLEAR = 1
    RUNNING = 2


class CanaryResult(NamedTuple):
    """How a change works on the `cards` of a host that already has it. `why` explains any health but RUNNING.

    `error` is reported on the host. Any host can stop the change. Only one that is `eligible`, because Linkup made
    the change there, can take the place of a canary.
    """

    key: CanaryKey
    health: Health
    why: str = ""
    cards: Sequence[str] = ()
    error: Finding | None = None
    way_back: str = ""
    eligible: bool = True


@dataclass(frozen=True)
class Activation:
    """The one reset or reboot of a host. It loads the changes of `cards`, and those of the host if it `reboots`.

    One that `may_reboot` does so if its reset fails. The steps `without_reboot` never do.
    """

    steps: Sequence[Step] = ()
    cards: Sequence[str] = ()
    reboots: bool = False
    may_reboot: bool = False
    without_reboot: Sequence[Step] = ()


@dataclass(frozen=True)
class Activator:
    """The rollout's way to reset and reboot. One subject provides it."""

    # Takes, by host, the changes that need a reset or a reboot. It reports its refusals in the plan.
    activations: Callable[[Cluster, Plan, Mapping[str, Sequence[PendingChange]]], Mapping[str, Activation]]
    # The cards that are back from a restart whose run was cut off, and the step that notes this on the host.
    cards_back: Callable[[Host], Sequence[str]]
    verify: Callable[[Sequence[str]], Step]
    # The step that runs this resume command.
    resume: Callable[[str], Step]


@dataclass(frozen=True)
class RolloutHooks:
    """All are pure. They are called when the rollout is planned, wherever the subject stands in the registry."""

    # Called for the goals provision and reboot: look at cluster.goal. It may add refusals and notes to the plan.
    pending: Callable[[Cluster, Plan], Iterable[PendingChange]] = lambda cluster, plan: ()
    # Every key that a host has or runs. A canary's key that is missing here stays unproven.
    results: Callable[[Host], Iterable[CanaryResult]] = lambda host: ()
    # What any reboot of this host would load too, each with how to go back. The reboot playbook reads the `results`
    # only of the subjects that have this.
    loaded_by_reboot: Callable[[Host], Mapping[CanaryKey, str]] | None = None
    # Codes of errors that leave a host as it was, and so do not stop the rollout.
    harmless: Collection[str] = ()
    activator: Activator | None = None
    # The step that proves a host after its change. The rollout fills in the field `ports` of its arguments.
    proof: Callable[[Host], Step] | None = None
