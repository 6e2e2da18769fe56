"""Plans the reboot of a cluster into its next kernel, as a rollout."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, Finding
from ....module_utils.subjects.kernel.facts import KERNEL_FACTS
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...rollout.change import PendingWork
from ...rollout.holds import held
from ...rollout.planner import has_had_its_turn, plan_rollout
from .kernel_change import has_rdma, kernel_changes, kernel_results, target_kernel, wrong_kernel
from .next_kernel import next_boot

STAGE = "reboot"


def plan_reboot(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "reboot":
        return
    for host in cluster.hosts.values():
        for finding in _refusals(host):
            plan.refuse(host.name, finding)
        if KERNEL_FACTS.of(host.survey).next is None:
            plan.note(host.name, "not rebooted: it has no kernel in /boot, so the next one cannot be judged")
        elif not has_rdma(host):
            plan.note(host.name, "not rebooted: it has no RDMA card")
    plan_rollout(cluster, plan, STAGE, _pending(cluster), kernel_results)


def left_behind(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """No host stays on its old kernel in silence. Where the plan has held it, the report keeps that reason."""
    for work in _pending(cluster) if cluster.goal == "reboot" and not cluster.check_mode else ():
        yield work.host.name, held(work, "the run ended before its turn, as when a canary is refused", "run again")


def _pending(cluster: Cluster) -> Iterator[PendingWork]:
    for host in cluster.working():
        if target_kernel(host) and not has_had_its_turn(host, STAGE) and not any(_refusals(host)):
            yield PendingWork(host, [_reboot(host)], kernel_changes(host), may_reboot=True)


def _reboot(host: Host) -> Step:
    settings, reason = host.settings, f"kernel {target_kernel(host)}"
    options = {
        "activation": "reboot",
        "reason": reason,
        "ports": settings.ports_option,
        "reboot_timeout": settings.activation_reboot_timeout,
        **settings.interruption_options,
    }
    return Step("activate", options, [f"reboot for {reason}"])


def _refusals(host: Host) -> Iterator[Finding]:
    if target_kernel(host) in (None, host.survey.system.kernel) or wrong_kernel(host):
        return
    for finding in next_boot(host):
        # A kernel without IPoIB is a warning, except on a host that is to have IPoIB addresses.
        if finding.severity == ERROR or (finding.code == "ipoib-missing" and host.settings.ipoib):
            yield finding._replace(severity=ERROR, seen=f"not rebooted, since {finding.seen}")
