"""Says why a host is held back, and how to go on."""

from collections.abc import Iterable, Sequence

from ...module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ..core.pending import CanaryKey
from ..core.text import name_some
from .canaries import Canary, State
from .work import HostWork

CANARY_ABSENT = "canary-absent"
HELD = "rollout-held"


def held(work: HostWork, why: str, fix: str, severity: str = WARNING) -> Finding:
    return Finding(HELD, WHOLE_HOST, f"held back, since {why}", "; ".join(work.lines), fix, severity)


def reboot_withheld(change: CanaryKey) -> Finding:
    seen = f"not rebooted, since that would load {change.text}, which no canary had proven"
    fix = f"run again, or load {change.text} on the hosts with linkup.rdma.reboot"
    return Finding(HELD, WHOLE_HOST, seen, "a reboot in place of the reset", fix, WARNING)


def by_canary(work: HostWork, change: CanaryKey, canary: Canary) -> Finding:
    name = canary.name
    if canary.state == State.FAILED:
        why, fix = f"{change} failed on {name}: {canary.why}", f"fix {name}, and run again"
    else:
        why = f"{change} is not yet proven on its canary {name}: {canary.why}"
        fix = f"get {name} running it with its links up, and run again with that host"
    way_back = f" To go back, {canary.mark.way_back}." if canary.mark and canary.mark.way_back else ""
    return held(work, why, f"{fix}.{way_back} To put another host at risk, run once with -e rdma_forget_canary={name}")


def by_losses(work: HostWork, change: CanaryKey, lost: Sequence[str]) -> Finding:
    why = f"{change} needs a canary, and an earlier run may have lost {name_some(lost)} to it"
    fix = (
        f"bring back {name_some(lost)}. If this change is not the cause, run once with "
        f"-e rdma_forget_canary={','.join(lost)}, or set rdma_canary: false there"
    )
    return held(work, why, fix)


def absent_canary(name: str) -> Finding:
    seen = f"the rollout cannot go on without its canary {name}, which is not in this run"
    fix = f"run again with {name}; or, to put another host at risk, once with -e rdma_forget_canary={name}"
    return Finding(CANARY_ABSENT, WHOLE_HOST, seen, "a proven canary", fix, WARNING)


def failing_the_run(findings: Iterable[Finding]) -> list[Finding]:
    """The errors, and the waits for an absent canary. Without those, a run that did not do its work would succeed."""
    return [each._replace(severity=ERROR) for each in findings if each.severity == ERROR or each.code == CANARY_ABSENT]


def without_canary(work: HostWork, change: CanaryKey) -> Finding:
    why = f"no host in this run may be the canary for {change}: rdma_canary or rdma_forget_canary excludes all of them"
    return held(work, why, "add a host that may go first, or set rdma_activation_canary: skip")


def by_stop(work: HostWork, failed: str, proven_by: str | None) -> Finding:
    own = f"; its own canary {proven_by} has passed" if proven_by else ""
    return held(work, f"a failure on {failed} stopped this run{own}", "run again")


def by_group(work: HostWork, group: str, other: str) -> Finding:
    why = f"{other} is down or has failed, and rdma_activation_apart takes only one host of {group} at a time"
    return held(work, why, f"fix {other} or take it out of {group}, and run again")
