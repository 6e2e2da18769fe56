"""Tells check mode which errors the planned work on kernels and drivers would fix."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST
from ....module_utils.subjects.drivers.api import DRIVERS, INSTALL, LOAD
from ....module_utils.subjects.kernel.api import KERNEL
from ...core.cluster import Cluster
from ...core.forecast import Fix, Forecast
from ...core.plan import Plan
from .plan import STAGE

_BY_LOADING = {
    "modules-missing-for-kernel",
    "rdma-driver-not-loaded",
    "uverbs-missing",
    "umad-missing",
    "rdma-cm-missing",
    "ipoib-missing",
}
_BY_ACTION = {LOAD: _BY_LOADING, INSTALL: {"provider-missing", "fw-tool-missing"}}
_BY_KERNEL_REPAIR = {"module-stack-mixed", "initramfs-missing", *_BY_LOADING}


def fixes(forecast: Forecast) -> Iterator[Fix]:
    cluster, plan, _ = forecast
    for name in cluster.hosts:
        if plan.planned(name, KERNEL):
            yield Fix(name, _BY_KERNEL_REPAIR)
        for step in plan.steps.get(STAGE, {}).get(name, ()):
            yield from (Fix(name, _BY_ACTION[change.action]) for change in step.changes if change.action in _BY_ACTION)
        if plan.planned(name, DRIVERS):
            # A daemon that is running keeps its limit.
            yield Fix(name, {"memlock-low"}, on={WHOLE_HOST})


def brings_up(cluster: Cluster, plan: Plan) -> Iterator[str]:
    for host in cluster.working():
        lacks_device = not all(card.devices or card.parent for card in host.survey.cards)
        repairs, installs = plan.planned(host.name, KERNEL), plan.planned(host.name, DRIVERS)
        if lacks_device and (repairs or installs):
            yield host.name
