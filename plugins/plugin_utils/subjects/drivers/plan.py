"""Plans the drivers stage."""

from ....module_utils.base.finding import WHOLE_HOST, Refusal
from ....module_utils.base.operations import Change
from ....module_utils.subjects.drivers.api import DRIVER_FACTS, DRIVERS, PREPARE_IMAGE, DriversArgs
from ....module_utils.subjects.drivers.compare import compare
from ....module_utils.subjects.kernel.api import KERNEL
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from .variables import DriverSettings

STAGE = "drivers"


def plan_drivers(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    for name in cluster.images:
        plan.add(STAGE, name, _image_step(DriverSettings.of(cluster.inventory.hosts[name])))
    for host in cluster.working():
        if not host.survey.cards:
            continue
        survey, device_names = host.survey, DriverSettings.of(host.settings).device_names
        try:
            changes = compare(survey.system, survey.cards, DRIVER_FACTS.of(survey), device_names).changes()
        except Refusal as refusal:
            # Repairing the kernel may bring the modules back, and the plan is made again after it.
            if not (refusal.finding.code == "modules-missing-for-kernel" and plan.planned(host.name, KERNEL)):
                plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step(DRIVERS, DriversArgs(device_names), changes))


def is_refused(host: Host) -> bool:
    """Whether Linkup would install nothing on this host, whatever the inventory says."""
    try:
        compare(host.survey.system, host.survey.cards, DRIVER_FACTS.of(host.survey))
    except Refusal:
        return True
    return False


def _image_step(settings: DriverSettings) -> Step:
    text = f"prepare the image for {', '.join(settings.cards)}, starting and loading nothing"
    args = DriversArgs(settings.device_names, settings.cards)
    return Step(DRIVERS, args, [Change(PREPARE_IMAGE, WHOLE_HOST, text)], resurvey="never")
