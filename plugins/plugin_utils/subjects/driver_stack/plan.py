"""Plans a change of stack: its preparation on all hosts at once, and the change itself through the rollout."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WHOLE_HOST, Finding, Refusal
from ....module_utils.base.operations import Change, Upload
from ....module_utils.devices.system import DEBIAN
from ....module_utils.subjects.driver_stack.api import DRIVER_STACK, INSTALLED, PREPARED, REPLACE, StackArgs
from ....module_utils.subjects.driver_stack.compare import Difference, awaits_reboot, compare
from ....module_utils.subjects.driver_stack.facts import STACK_FACTS
from ....module_utils.subjects.kernel.api import KERNEL_FACTS, boot_findings, kernels_to_serve
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan, Step
from ...core.settings import Settings
from ..activation.api import ActivationSettings
from ..drivers.api import DRIVERS_STAGE, DriverSettings
from ..opensm.api import OpensmSettings
from .canary import keys_of, loaded_by_reboot
from .variables import Driver, StackSettings

# A new stack comes with new modules and a new initramfs, but not with these.
_NEXT_BOOT_FAILS = {"initramfs-missing", "rdma-driver-not-loaded"}
_FIXED_BY_CHANGE = (
    "driver-stack-differs",
    "driver-change-unfinished",
    "driver-pending-reboot",
    "module-stack-mixed",
    "modules-missing-for-kernel",
    "provider-missing",
)


def plan_preparation(cluster: Cluster, plan: Plan) -> None:
    for name in cluster.images if cluster.goal == "provision" else ():
        if driver := StackSettings.of(cluster.inventory.hosts[name]).driver:
            plan.add(DRIVERS_STAGE, name, _image_step(driver, cluster.inventory.hosts[name]))
    for host, driver in _managed(cluster) if cluster.goal != "validate" else ():
        try:
            difference = _compare(host, driver)
        except Refusal as refusal:
            plan.refuse(host.name, refusal.finding)
            continue
        changes = [difference.pinning()] * difference.pin + [difference.preparing()] * difference.prepare
        if changes and cluster.goal == "provision":
            plan.add(DRIVERS_STAGE, host.name, Step(DRIVER_STACK, _args(PREPARED, driver, host), changes))
        if difference.replace and cluster.goal == "provision" and not _may_reboot(host):
            plan.note(host.name, f"{difference.wanted} is only prepared: linkup.rdma.reboot installs it")


def pending_changes(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    for host in cluster.working():
        if keys := loaded_by_reboot(host):
            yield PendingChange(host.name, keys=keys, needs=Needs.REBOOT, loads=[min(keys).text], begun=True)
    for host, driver in _managed(cluster):
        try:
            difference = _compare(host, driver)
        except Refusal:
            continue
        if difference.replace:
            yield _replacement(host, driver, difference)


def fixes(forecast: Forecast) -> Iterator[Fix]:
    for host, _ in _managed(forecast.cluster):
        states = {args.state for args in forecast.plan.planned(host.name, DRIVER_STACK)}
        is_rebooted = awaits_reboot(host.survey.system, STACK_FACTS.of(host.survey)) and (
            forecast.cluster.goal == "reboot" or _may_reboot(host)
        )
        if INSTALLED in states or is_rebooted:
            yield Fix(host.name, _FIXED_BY_CHANGE)


def _managed(cluster: Cluster) -> Iterator[tuple[Host, Driver]]:
    for host in cluster.working():
        if (driver := StackSettings.of(host.settings).driver) and host.survey.cards:
            yield host, driver


def _may_reboot(host: Host) -> bool:
    return ActivationSettings.of(host.settings).activation == "reboot"


def _compare(host: Host, driver: Driver) -> Difference:
    survey, kernels = host.survey, KERNEL_FACTS.of(host.survey)
    difference = compare(survey.system, survey.cards, kernels_to_serve(kernels), STACK_FACTS.of(survey), driver.wanted)
    if difference.replace or difference.pin:
        _require_fitting_package(host, driver)
    if not difference.replace:
        return difference
    cards = {card.pci for card in survey.cards}
    for port in (each.port for each in host.wanted_ports if driver.version and each.port.card not in cards):
        seen = f"{difference.wanted} turns off the drivers of all other RDMA devices, and so that of {port.device}"
        fix = "give the port rdma: false in rdma_ports, or set rdma_driver: inbox for this host"
        raise Refusal(Finding("stack-unsupported", port.name, seen, "a stack that drives each wanted port", fix))
    for finding in boot_findings(survey.system, survey.cards, kernels):
        if finding.severity == ERROR and finding.code in _NEXT_BOOT_FAILS:
            raise Refusal(finding._replace(seen=f"the stack is not changed, since {finding.seen}"))
    return difference


def _require_fitting_package(host: Host, driver: Driver) -> None:
    ending = ".deb" if host.survey.system.family == DEBIAN else ".rpm"
    if driver.package and driver.package.suffix in {".deb", ".rpm"} - {ending}:
        seen = f"{driver.package.name} is not for {host.survey.system.name}"
        fix = "set rdma_driver.package for each distribution, in the variables of a group"
        raise Refusal(Finding("driver-version-unavailable", WHOLE_HOST, seen, f"a {ending} package", fix))


def _replacement(host: Host, driver: Driver, difference: Difference) -> PendingChange:
    settings = ActivationSettings.of(host.settings)
    args = _args(INSTALLED, driver, host)._replace(
        drain=settings.activation_drain,
        resume=settings.activation_resume,
        last_manager=settings.activation_last_manager,
        vfs_in_use=settings.vfs_in_use,
        foreign_settings=settings.activation_foreign_settings,
        ports=settings.ports_option,
    )
    record = STACK_FACTS.of(host.survey).record
    return PendingChange(
        host.name,
        keys=keys_of(host, difference.wanted),
        steps=[Step(DRIVER_STACK, args, [difference.replacing()])],
        needs=Needs.REBOOT,
        loads=[f"driver {difference.wanted}"],
        interrupts=True,
        can_be_staged=False,
        begun=bool(record and record.unfinished),
    )


def _args(state: str, driver: Driver, host: Host) -> StackArgs:
    args = _shared_args(state, driver, host.settings)
    facts = STACK_FACTS.of(host.survey)
    # The package is large. Once it has passed the checks, the host's copy serves.
    is_checked = facts.record and driver.wanted.name in (facts.record.stack, (facts.record.prepared or [""])[0])
    return args._replace(package=None) if is_checked and driver.wanted.name in facts.unpacked else args


def _shared_args(state: str, driver: Driver, settings: Settings) -> StackArgs:
    return StackArgs(
        state,
        *driver.wanted,
        key_file=[Upload(str(driver.key_file))] if driver.key_file else None,
        package=[Upload(str(driver.package))] if driver.package else None,
        device_names=DriverSettings.of(settings).device_names,
        sm_inbox_on_ndr=OpensmSettings.of(settings).sm_inbox_on_ndr,
    )


def _image_step(driver: Driver, settings: Settings) -> Step:
    args = _shared_args(INSTALLED, driver, settings)._replace(cards=DriverSettings.of(settings).cards)
    change = Change(REPLACE, driver.wanted.name, f"give the image {driver.wanted.name}, unless it has it")
    return Step(DRIVER_STACK, args, [change], resurvey="never")
