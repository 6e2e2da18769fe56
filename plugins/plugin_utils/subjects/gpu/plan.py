"""Plans the stage of GPU hosts."""

from collections.abc import Iterator

from ....module_utils.base.finding import Refusal
from ....module_utils.subjects.gpu.api import GPU, REPORT, GpuArgs
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.plan import Plan, Step
from ...core.reapply import reapply_step
from ..opensm.api import changes_sms
from .desired import SUBJECT, desired_of, difference_on, entry_for
from .partitions import Partitions

STAGE = "gpu"


def plan_gpu(cluster: Cluster, plan: Plan) -> None:
    partitions, new_partitions = Partitions(cluster.inventory), changes_sms(cluster, plan)
    for host in cluster.working():
        try:
            args = desired_of(host, partitions)
        except Refusal as refusal:
            plan.refuse(host.name, refusal.finding)
            continue
        if args:
            _plan_host(plan, host, args, new_partitions)
        elif not host.survey.ports and any(entry.gpu for entry in host.settings.ports):
            plan.note(host.name, "write the settings of NCCL and UCX, once the rails have their devices")


def _plan_host(plan: Plan, host: Host, args: GpuArgs, new_partitions: bool) -> None:
    difference = difference_on(host, args)
    if difference.refusal:
        plan.refuse(host.name, difference.refusal)
        args = args._replace(acs=REPORT)
    # New partitions can move the P_Key to another index after this host was surveyed.
    if difference.changes or (args.pkey and new_partitions):
        plan.add(STAGE, host.name, Step(GPU, args, difference.changes, resurvey="always"))
    if step := reapply_step(host, SUBJECT, entry_for(args)):
        plan.add(STAGE, host.name, step)


def fixes(forecast: Forecast) -> Iterator[Fix]:
    cluster, plan, coming_up = forecast
    new_partitions = changes_sms(cluster, plan)
    for name in cluster.hosts:
        if any(args.acs != REPORT for args in plan.planned(name, GPU)):
            yield Fix(name, ("gpudirect-blocked",))
        if name in coming_up:
            yield Fix(name, ("gpu-rails-unusable",))
        if new_partitions:
            yield Fix(name, ("gpu-partition-unusable",), [port.name for port in cluster.hosts[name].survey.ports])
