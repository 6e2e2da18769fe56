"""A new kernel as a change that a canary proves. Any reboot loads it, also one for firmware."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.maintenance import journal
from ....module_utils.maintenance.cards import CARD_FACTS
from ....module_utils.subjects.kernel.api import KERNEL_FACTS
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult, Health
from ...rollout.recovery import lost_links
from ...rollout.work import hardware_of


def target_kernel(host: Host) -> str | None:
    """The kernel that a reboot in this run takes the host into, if that is another one."""
    upcoming = KERNEL_FACTS.of(host.first_survey).next
    is_new = upcoming is not None and upcoming.release != host.first_survey.system.kernel
    return upcoming.release if upcoming and is_new and has_rdma(host) else None


def has_rdma(host: Host) -> bool:
    return bool(host.first_survey.cards or host.first_survey.ports)


def kernel_changes(host: Host) -> dict[CanaryKey, str]:
    """The keys of the next kernel, if it is a new one, each with how to go back."""
    target, old = target_kernel(host), host.first_survey.system.kernel
    way_back = f"boot {host.name} into kernel {old}, and make that the boot loader's default on all hosts"
    return dict.fromkeys(_changes(host, target), way_back) if target else {}


def kernel_results(host: Host) -> Iterator[CanaryResult]:
    """How the running kernel works. A host may have been installed with it, so none takes a canary's place."""
    running = host.survey.system.kernel
    cards = CARD_FACTS.of(host.survey).cards
    unreadable = (journal.unreadable(pci) for pci, card in cards.items() if card.journal_unreadable)
    harm = next(iter([*lost_links(host), *unreadable]), None)
    for change in _changes(host, running) if running and (has_rdma(host) or host.recorded.missing) else ():
        if harm:
            yield CanaryResult(change, Health.FAILED, harm.seen, error=harm)
        else:
            yield CanaryResult(change, Health.RUNNING, eligible=False)
    if failure := wrong_kernel(host):
        yield from (CanaryResult(change, Health.FAILED, failure.seen, error=failure) for change in kernel_changes(host))


def wrong_kernel(host: Host) -> Finding | None:
    target, running = target_kernel(host), host.survey.system.kernel
    if target in (None, running) or host.survey.system.boot_id == host.first_survey.system.boot_id:
        return None
    fix = f"make {target} the boot loader's default, or find on the console why it does not boot"
    return Finding(
        "activation-not-applied", WHOLE_HOST, f"the host came back on kernel {running}", f"kernel {target}", fix
    )


def _changes(host: Host, release: str) -> list[CanaryKey]:
    return [CanaryKey(hardware, f"kernel-{release}", f"kernel {release}") for hardware in sorted(hardware_of(host))]
