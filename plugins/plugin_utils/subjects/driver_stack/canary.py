"""A stack as a change that a canary proves."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.subjects.driver_stack.compare import INBOX, INCOMPLETE, awaits_reboot, present_stack
from ....module_utils.subjects.driver_stack.facts import STACK_FACTS
from ....module_utils.subjects.drivers.api import DRIVER_FACTS
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult, Health
from ...rollout.recovery import lost_links
from ...rollout.work import hardware_of
from .variables import StackSettings


def keys_of(host: Host, stack: str) -> dict[CanaryKey, str]:
    """Each with how to go back. Each distribution has its own packages, and so its own canary."""
    system = host.survey.system
    target = f"driver-{stack}-{system.distribution}{system.major_version}"
    way_back = f"set rdma_driver to the stack that {host.name} had, and provision with rdma_activation: reboot"
    return {CanaryKey(hardware, target, f"driver {stack}"): way_back for hardware in sorted(hardware_of(host))}


def loaded_by_reboot(host: Host) -> dict[CanaryKey, str]:
    """The stack that an interrupted run has installed, and not booted. The inventory may want another by now."""
    facts, driver = STACK_FACTS.of(host.survey), StackSettings.of(host.settings).driver
    if not (facts.record and awaits_reboot(host.survey.system, facts)):
        return {}
    return {} if driver and driver.wanted.name != facts.record.stack else keys_of(host, facts.record.stack)


def results(host: Host) -> Iterator[CanaryResult]:
    system, facts = host.survey.system, STACK_FACTS.of(host.survey)
    present = present_stack(system, facts)
    if present == INCOMPLETE or not StackSettings.of(host.settings).driver:
        return
    was_changed = facts.record is not None and facts.record.changed_in_boot is not None
    harm = wrong_modules(host) or (next(iter(lost_links(host)), None) if was_changed else None)
    for key, way_back in keys_of(host, present).items():
        if awaits_reboot(system, facts):
            yield CanaryResult(key, Health.UNCLEAR, "it is installed there, and waits for a reboot", way_back=way_back)
        elif harm:
            yield CanaryResult(key, Health.FAILED, harm.seen, error=harm, way_back=way_back)
        elif host.survey.ports:
            yield CanaryResult(key, Health.RUNNING, way_back=way_back, eligible=was_changed)


def wrong_modules(host: Host) -> Finding | None:
    """Finds a host that has booted since its change of stack, and runs other modules than that stack's."""
    system, facts = host.survey.system, STACK_FACTS.of(host.survey)
    record, loaded = facts.record, DRIVER_FACTS.of(host.survey).modules.loaded or ()
    if not record or record.stack != present_stack(system, facts) or "mlx5_core" not in loaded:
        return None
    if awaits_reboot(system, facts):
        return None
    if ("mlx_compat" in loaded) == (record.stack == INBOX):
        running = "NVIDIA's modules" if record.stack == INBOX else "the kernel's own modules"
    elif record.module_version and facts.loaded_version not in (None, record.module_version):
        running = f"mlx5_core {facts.loaded_version}, not {record.module_version}"
    else:
        return None
    fix = f"run dkms autoinstall, rebuild the initramfs of kernel {system.kernel}, and reboot"
    seen = f"{record.stack} is installed, and the host runs {running}"
    return Finding("module-stack-mixed", WHOLE_HOST, seen, f"the modules of {record.stack}", fix)
