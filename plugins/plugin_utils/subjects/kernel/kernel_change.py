"""A new kernel as a change that a canary proves. Any reboot loads it, also one for firmware."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.maintenance import journal
from ....module_utils.subjects.firmware.facts import FIRMWARE_FACTS
from ....module_utils.subjects.kernel.facts import KERNEL_FACTS
from ...core.cluster import Host
from ...rollout.change import Change, Result, Status, hardware_of
from ...rollout.recovery import lost_links


def target_kernel(host: Host) -> str | None:
    """The kernel that a reboot in this run takes the host into, if that is another one."""
    survey = host.first_survey
    upcoming = KERNEL_FACTS.of(survey).next.release if KERNEL_FACTS.of(survey).next else None
    return upcoming if upcoming != survey.system.kernel and has_rdma(host) else None


def has_rdma(host: Host) -> bool:
    return bool(host.first_survey.cards or host.first_survey.ports)


def kernel_changes(host: Host) -> dict[Change, str]:
    """Each with how to go back."""
    target, old = target_kernel(host), host.first_survey.system.kernel
    way_back = f"boot {host.name} into kernel {old}, and make that the boot loader's default on all hosts"
    return dict.fromkeys(_changes(host, target), way_back) if target else {}


def kernel_results(host: Host) -> Iterator[Result]:
    """A host may have been installed with its kernel, so none takes the place of a canary."""
    running = host.survey.system.kernel
    unreadable = (
        journal.unreadable(pci)
        for pci, state in FIRMWARE_FACTS.of(host.survey).cards.items()
        if state.journal_unreadable
    )
    harm = next(iter([*lost_links(host), *unreadable]), None)
    for change in _changes(host, running) if running and (has_rdma(host) or host.recorded.missing) else ():
        if harm:
            yield Result(change, Status.FAILED, harm.seen, error=harm)
        else:
            yield Result(change, Status.RUNNING, vouches=False)
    if failure := wrong_kernel(host):
        yield from (Result(change, Status.FAILED, failure.seen, error=failure) for change in kernel_changes(host))


def wrong_kernel(host: Host) -> Finding | None:
    target, running = target_kernel(host), host.survey.system.kernel
    if target in (None, running) or host.survey.system.boot_id == host.first_survey.system.boot_id:
        return None
    fix = f"make {target} the boot loader's default, or find on the console why it does not boot"
    return Finding(
        "activation-not-applied", WHOLE_HOST, f"the host came back on kernel {running}", f"kernel {target}", fix
    )


def _changes(host: Host, release: str) -> list[Change]:
    return [Change(hardware, f"kernel-{release}", f"kernel {release}") for hardware in sorted(hardware_of(host))]
