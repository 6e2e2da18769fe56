"""Plans the rollout of firmware and port modes."""

from collections.abc import Hashable, Iterator

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.flint import is_same_version
from ....module_utils.devices.ports import NO_GUID
from ....module_utils.maintenance.policies import MANUAL, REBOOT, RESET
from ....module_utils.maintenance.staged import psid_of
from ....module_utils.subjects.firmware.images import catalogue
from ...core.cluster import Cluster, Host
from ...core.plan import Plan
from ...core.text import name_some
from ...rollout.change import PendingWork, Result
from ...rollout.planner import plan_rollout
from ...rollout.turn import refusals_in, turns_in
from ..kernel.kernel_change import kernel_changes, kernel_results
from .checks import images_of
from .results import card_results
from .steps import changing_steps
from .work import Work, flashable, has_its_links, work_of

STAGE = "firmware"

# The card is as it was after this, so the rollout goes on.
_HARMLESS = "port-mode-unsupported"
_CURED_BY_REBOOT = {"reset-cuts-connection", "reset-card-shared", "reset-failed", "activation-not-applied"}


def plan_firmware(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    pending, refusing, multi_host = [], _cards_that_refuse_modes(cluster), _multi_host_cards(cluster)
    for host in cluster.working():
        if plan.has_work("drivers", host.name) and _cannot_tell_yet(host):
            for line in _outlook(host):
                plan.note(host.name, line)
            continue
        work = work_of(host, multi_host.get(host.name, []))
        for finding in work.findings:
            plan.refuse(host.name, finding)
        if work:
            pending.append(_pending(work, refusing))
    plan_rollout(cluster, plan, STAGE, pending, _results, harmless=[_HARMLESS])
    for host in cluster.hosts.values():
        for finding in _withheld_reboot(host):
            plan.refuse(host.name, finding)


def _pending(work: Work, refusing: set[str]) -> PendingWork:
    host = work.host
    changes = work.firmware_changes | {
        change: way_back for change, way_back in work.new_modes.items() if change.hardware not in refusing
    }
    may_reboot = bool(work.loads) and host.settings.activation == REBOOT
    kernel = kernel_changes(host) if may_reboot else {}
    burns = [state.journal.burn for _, state in flashable(host.survey) if state.journal.burn]
    begun = any(is_same_version(burn.version, change.target) for burn in burns for change in work.firmware_changes)
    linked = all(has_its_links(host, pci) for pci in {*work.restarted_cards, *(burn.pci for burn in work.burns)})
    return PendingWork(
        host,
        changing_steps(work, host.settings.activation),
        changes | kernel if work.reboots else changes,
        cards=work.restarted_cards,
        may_reboot=may_reboot,
        staged_only=work.staged_only,
        may_load={} if work.reboots else kernel,
        without_reboot=changing_steps(work, RESET) if kernel else (),
        begun=begun or (bool(work.loads) and not work.burns and not work.mode_changes),
        # Among hosts with links, one that keeps its mode; among those without, one that the new mode may give a link.
        rank=int(bool(work.new_modes) == linked),
    )


def _withheld_reboot(host: Host) -> Iterator[Finding]:
    """Says why a reset that did not work was not followed by the reboot that the inventory allows."""
    for change in sorted(change for turn in turns_in(host.results) for change in turn.proof.withheld)[:1]:
        findings = (*refusals_in(host.results), *(each for result in host.results for each in result.findings))
        if any(finding.code in _CURED_BY_REBOOT for finding in findings):
            seen = f"not rebooted, since that would load {change.text}, which no canary had proven"
            fix = "run again, or take the hosts into that kernel with linkup.rdma.reboot"
            yield Finding("rollout-held", WHOLE_HOST, seen, "a reboot in place of the reset", fix, WARNING)


def _results(host: Host) -> Iterator[Result]:
    yield from card_results(host)
    yield from kernel_results(host)


def _multi_host_cards(cluster: Cluster) -> dict[str, list[str]]:
    """By host, the cards whose flash or system image GUID another host has too."""
    seen_at: dict[Hashable, set[tuple[str, str]]] = {}
    for host in cluster.hosts.values():
        for card, state in flashable(host.survey):
            guids = (port.system_guid for port in host.survey.ports if port.card == card.pci)
            for identity in {state.flash and state.flash.identity, *guids} - {None, (), NO_GUID}:
                seen_at.setdefault(identity, set()).add((host.name, card.pci))
    shared = {place for places in seen_at.values() if len(dict(places)) > 1 for place in places}
    found: dict[str, list[str]] = {}
    for name, pci in sorted(shared):
        found.setdefault(name, []).append(pci)
    return found


def _cards_that_refuse_modes(cluster: Cluster) -> set[str]:
    """By PSID. A card that lacks a protocol harms nothing by saying so, and each of its kind should say so itself."""
    return {
        psid_of(card, state) or card.pci
        for host in cluster.hosts.values()
        for result in host.results_of("port_mode")
        for card, state in flashable(host.survey)
        if any((finding.code, finding.subject) == (_HARMLESS, card.pci) for finding in result.findings)
    }


def _cannot_tell_yet(host: Host) -> bool:
    settings = host.settings
    unread = any(
        not card.devices or (settings.firmware_images and state.flash is None and state.flash_error is None)
        for card, state in flashable(host.survey)
    )
    no_config = any(state.link_types is None and state.config_error is None for _, state in flashable(host.survey))
    wants_modes = any(entry.mode for entry in settings.ports)
    return (bool(settings.firmware_images) and unread) or (wants_modes and (unread or no_config))


def _outlook(host: Host) -> Iterator[str]:
    """All that can be said before there is a driver or a tool to ask."""
    settings = host.settings
    newest = {image.psid: image.version for image in catalogue(images_of(settings))} | settings.firmware_versions
    if newest:
        wanted = name_some([f"{version} on {psid}" for psid, version in newest.items()])
        yield f"once the cards can be asked, burn firmware where it is not {wanted}"
    if modes := sorted({entry.mode for entry in settings.ports if entry.mode}):
        yield f"once the cards can be asked, set the ports that are not in mode {' or '.join(modes)}"
    if settings.activation != MANUAL:
        yield f"load what that stages, going as far as a {settings.activation}"
