"""A stage of a run. The playbooks and the roles are generated from the stages that the subjects declare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .cluster import Goal


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One play of the playbooks. The hosts with steps in the stage enter it, and those in the batches of NAME-helpers.

    name: what planners pass to `Plan.add`.
    title: the name of the play, as a command in plain words.
    after: the stage that this one follows directly. Of two that name the same, the later subject's runs first.
    goals: the playbooks that have the play.
    tag: selects the play on the command line.
    role: the role that runs the stage in a user's own play. Several stages may share one.
    about, also_reads: for the role's documentation, a few sentences, and other subjects' variables without rdma_.
    tasks: a file of roles/stage/tasks. `together` takes all hosts at once, `batches` follows `Plan.batches`,
        `rollout` takes canaries first, and `peers` and `speed` connect pairs of hosts.
    plans_again: whether the run is planned again afterwards. Leave it on if later stages depend on the results.
    fails_on: what makes the role fail a host, besides a failed step: the planners' `refusals`,
        also the errors of the subject's `own-rules`, or `any-error` of any subject.
    """

    name: str
    title: str
    after: str | None = None
    goals: Sequence[Goal] = ("provision",)
    tag: str | None = None
    role: str | None = None
    about: str = ""
    also_reads: Sequence[str] = ()
    tasks: Literal["together", "batches", "rollout", "peers", "speed"] = "together"
    plans_again: bool = True
    fails_on: Literal["refusals", "own-rules", "any-error"] = "refusals"

    @property
    def has_batches(self) -> bool:
        return self.tasks in ("batches", "rollout")
