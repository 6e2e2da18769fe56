"""Plans the reboot of a rack into its next kernel, with the firmware rollout's canaries, batches and guards."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils.activation.links import lost_link
from ...module_utils.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.survey.reader import Survey
from ..firmware import steps
from ..firmware.batches import Candidate, schedule
from ..plan import Plan, Step
from ..rack import Host, Rack
from .next_kernel import next_boot

STAGE = "reboot"

# A kernel, on the cards of one PSID or model.
_Trial = tuple[str | None, str | None]


@dataclass(frozen=True)
class _ProofOfOldPorts(steps.Proof):
    """Each port that was ACTIVE must carry bytes again. One that is gone would be in no later survey to be chosen."""

    planned: Step | None = None

    def probe(self, survey: Survey) -> Step | None:
        return self.planned


def plan_reboot(rack: Rack, plan: Plan) -> None:
    """Only the next batch gets steps; the plan is made again after each."""
    if rack.goal != "reboot":
        return
    for host in rack.hosts.values():
        for finding in _refusals(host):
            plan.refuse(host.name, finding)
        if host.survey.kernels.next is None:
            plan.note(host.name, "not rebooted: it has no kernel in /boot, so the next one cannot be judged")
        elif not _has_rdma(host):
            plan.note(host.name, "not rebooted: it has no RDMA card")
    if culprit := _stopped_by(rack):
        for host in filter(_is_due, rack.hosts.values()):
            plan.refuse(host.name, _held(host, f"the reboots stopped at {culprit}", f"mend {culprit}, and run again"))
        return
    candidates = [Candidate(host, _trials(host)) for host in rack.hosts.values() if _is_due(host)]
    proven = {trial for host in rack.hosts.values() if _came_back(host) for trial in _trials(host)}
    order = schedule(rack, sorted(candidates, key=lambda each: not _has_active_port(each.host)), proven)
    awaited = {trial for each in candidates if each.waits for trial in each.trials}
    to_prove = [host.name for host in rack.hosts.values() if _is_owed_a_resume(host) or _is_witness(host, awaited)]
    batches = [batch for batch in (to_prove, *order.batches) if batch]
    plan.batches[STAGE] = [[name for batch in batches for name in batch]] if rack.check_mode else batches
    for name in dict.fromkeys(order.canaries.values()):
        plan.note(name, "goes first, as a canary")
    for number, batch in enumerate(plan.batches[STAGE]):
        for name in batch:
            if number == 0:
                for step in _turn(rack.hosts[name]):
                    plan.add(STAGE, name, step)
            else:
                plan.note(name, f"reboot for {_reason(rack.hosts[name])}")


def left_behind(rack: Rack) -> Iterator[tuple[str, Finding]]:
    """No host stays on its old kernel in silence."""
    if rack.goal == "reboot" and not _stopped_by(rack):
        for host in filter(_is_due, rack.hosts.values()):
            yield host.name, _held(host, "the run ended before its turn, as when a canary is refused", "run again")


def _held(host: Host, why: str, fix: str) -> Finding:
    return Finding("rollout-held", WHOLE_HOST, f"held back, since {why}", _reason(host), fix)


def _turn(host: Host) -> list[Step]:
    settings = host.settings
    proof = steps.proof_of(host, [card.pci for card in host.survey.cards], manager_alive=False)
    closing = [_ProofOfOldPorts(proof.module, planned=proof.probe(host.survey)), *steps.resuming_steps(host)]
    if not _is_due(host):
        return closing
    options = {
        "activation": "reboot",
        "reason": _reason(host),
        "ports": settings.ports_option,
        "reboot_timeout": settings.activation_reboot_timeout,
        **settings.interruption_options,
    }
    return [Step("activate", options, [f"reboot for {_reason(host)}"]), *closing]


def _target(host: Host) -> str | None:
    """The kernel that this run is to take the host into."""
    survey = host.first_survey
    upcoming = survey.kernels.next.release if survey.kernels.next else None
    return upcoming if upcoming != survey.system.kernel and _has_rdma(host) else None


def _has_rdma(host: Host) -> bool:
    return bool(host.first_survey.cards or host.first_survey.ports)


def _reason(host: Host) -> str:
    return f"kernel {_target(host)}"


def _trials(host: Host) -> set[_Trial]:
    kernel = _target(host) or host.survey.system.kernel
    return {(kernel, card.psid or card.model) for card in host.first_survey.cards}


def _has_active_port(host: Host) -> bool:
    return any(wanted.port.is_active for wanted in host.wanted_ports)


def _had_turn(host: Host) -> bool:
    return bool(host.results_of("rollout"))


def _was_rebooted(host: Host) -> bool:
    return host.survey.system.boot_id != host.first_survey.system.boot_id


def _came_back(host: Host) -> bool:
    return _was_rebooted(host) and not host.failed and host.survey.system.kernel == _target(host)


def _is_due(host: Host) -> bool:
    return _target(host) is not None and not host.failed and not _had_turn(host) and not any(_refusals(host))


def _is_owed_a_resume(host: Host) -> bool:
    """An earlier run drained and rebooted it, and did not live to bring it back."""
    owed = host.survey.firmware.drained and host.settings.activation_resume is not None
    return owed and _target(host) is None and not _had_turn(host) and not _lost_links(host)


def _is_witness(host: Host, awaited: set[_Trial]) -> bool:
    """It already runs a kernel that others are to get, and may be the canary that failed an earlier run's probe."""
    return _target(host) is None and not _had_turn(host) and not awaited.isdisjoint(_trials(host))


def _lost_links(host: Host) -> list[Finding]:
    """Since a reboot that Linkup made, in this run or an earlier one."""
    journals = {pci: state.journal for pci, state in host.survey.firmware.cards.items() if state.journal.unsettled}
    return [lost for pci, journal in journals.items() if (lost := lost_link(host.survey.ports, pci, journal.links))]


def _refusals(host: Host) -> Iterator[Finding]:
    yield from (finding for result in host.results for finding in result.values.get(steps.REFUSED, ()))
    target, running = _target(host), host.survey.system.kernel
    if target and _was_rebooted(host) and running != target:
        seen = f"the host came back on kernel {running}"
        fix = f"make {target} the boot loader's default, or find on the console why it does not boot"
        yield Finding("activation-not-applied", WHOLE_HOST, seen, _reason(host), fix)
    elif target and running != target:
        for finding in next_boot(host):
            # A kernel without IPoIB is a warning, except on a host that is to have IPoIB addresses.
            if finding.severity == ERROR or (finding.code == "ipoib-missing" and host.settings.ipoib):
                yield finding._replace(severity=ERROR, seen=f"not rebooted, since {finding.seen}")


def _stopped_by(rack: Rack) -> str | None:
    for name, host in rack.hosts.items():
        if (_had_turn(host) and host.failed) or (_was_rebooted(host) and not _came_back(host)):
            return name
        # A journal that cannot be read may tell of a lost link.
        if _lost_links(host) or any(state.journal_unreadable for state in host.survey.firmware.cards.values()):
            return name
    return next(
        (name for name, lost in rack.lost.items() if any(each.code == steps.INTERRUPTED for each in lost)), None
    )
