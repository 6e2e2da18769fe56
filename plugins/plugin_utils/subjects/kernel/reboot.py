"""Gives the rollout the reboots into the next kernel."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.subjects.kernel.api import KERNEL_FACTS
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan
from ...rollout.holds import HELD
from ...rollout.planner import was_attempted
from .canary import has_rdma, kernel_changes, target_kernel, wrong_kernel
from .rules import next_boot

STAGE = "reboot"
_FIXED_BY_REBOOT = (
    "rdma-driver-not-loaded",
    "uverbs-missing",
    "umad-missing",
    "rdma-cm-missing",
    "ipoib-missing",
    "firmware-pending-reset",
    "memlock-low",
)


def pending_reboots(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    if cluster.goal != "reboot":
        return
    for host in cluster.hosts.values():
        for finding in _refusals(host):
            plan.refuse(host.name, finding)
        if KERNEL_FACTS.of(host.survey).next is None:
            plan.note(host.name, "not rebooted: it has no kernel in /boot, so the next one cannot be checked")
        elif not has_rdma(host):
            plan.note(host.name, "not rebooted: it has no RDMA card")
    for host in _due(cluster):
        yield PendingChange(
            host.name, keys=kernel_changes(host), needs=Needs.REBOOT, loads=[f"kernel {target_kernel(host)}"]
        )


def left_behind(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Reports each host that stays on its old kernel. Where the plan has held it, the report keeps that reason."""
    seen = "held back, since the run ended before its batch, as when a canary is refused"
    for host in _due(cluster) if cluster.goal == "reboot" and not cluster.check_mode else ():
        wanted = f"reboot for kernel {target_kernel(host)}"
        yield host.name, Finding(HELD, WHOLE_HOST, seen, wanted, "run again", WARNING)


def fixed_by_reboot(forecast: Forecast) -> Iterator[Fix]:
    return (Fix(name, _FIXED_BY_REBOOT) for name in forecast.plan.steps.get(STAGE, ()))


def _due(cluster: Cluster) -> Iterator[Host]:
    for host in cluster.working():
        if target_kernel(host) and not was_attempted(host, STAGE) and not any(_refusals(host)):
            yield host


def _refusals(host: Host) -> Iterator[Finding]:
    if target_kernel(host) in (None, host.survey.system.kernel) or wrong_kernel(host):
        return
    for finding in next_boot(host):
        # A kernel without IPoIB is a warning, except on a host with rdma_ipoib, which is a later subject's variable.
        if finding.severity == ERROR or (finding.code == "ipoib-missing" and getattr(host.settings, "ipoib", None)):
            yield finding._replace(severity=ERROR, seen=f"not rebooted, since {finding.seen}")
