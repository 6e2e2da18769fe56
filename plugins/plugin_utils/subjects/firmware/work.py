"""What differs on one host from the firmware and port modes that it should have."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ....module_utils.base.finding import ERROR, Finding, Refusal
from ....module_utils.devices.cards import Card
from ....module_utils.devices.flint import is_same_version
from ....module_utils.devices.survey import Survey
from ....module_utils.devices.tool_errors import LOCKED
from ....module_utils.maintenance.cards import CARD_FACTS, CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.links import is_linked
from ....module_utils.maintenance.modes import live_modes
from ....module_utils.maintenance.policies import MANUAL, REBOOT, RESET
from ....module_utils.maintenance.sharing import Sharing, shared_refusal
from ....module_utils.maintenance.staged import (
    MODE,
    PSID,
    VERSION,
    Pending,
    Staged,
    choose_method,
    failed_methods,
    has_reset,
    pending_on,
    psid_of,
    running_version,
)
from ....module_utils.subjects.firmware import compare as firmware
from ....module_utils.subjects.firmware.compare import Burn
from ....module_utils.subjects.port_mode import compare as port_mode
from ...core.cluster import Host
from ...rollout.change import Change
from .changes import back_to_firmware, back_to_mode, firmware_change, mode_change
from .checks import images_of


@dataclass
class Work:
    """`loads` has, by card, the means and what it will load.

    `firmware_changes` and `new_modes` need a canary, and come with how to go back. `staged_only` are not loaded.
    """

    host: Host
    modes: port_mode.Difference
    switch_now: bool
    multi_host: Sequence[str]
    burns: list[Burn] = field(default_factory=list)
    loads: dict[str, tuple[str, Pending]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    firmware_changes: dict[Change, str] = field(default_factory=dict)
    new_modes: dict[Change, str] = field(default_factory=dict)
    staged_only: set[Change] = field(default_factory=set)

    @property
    def reboots(self) -> bool:
        return any(method == REBOOT for method, _ in self.loads.values())

    @property
    def mode_changes(self) -> list[port_mode.ModeChange]:
        return [change for change in self.modes.changes if self.switch_now or not change.interrupts]

    @property
    def restarted_cards(self) -> list[str]:
        return sorted({*self.loads, *(change.card.pci for change in self.mode_changes if change.interrupts)})

    def __bool__(self) -> bool:
        return bool(self.burns or self.mode_changes or self.modes.file or self.loads)


def flashable(survey: Survey) -> list[tuple[Card, CardState]]:
    return [
        (card, CARD_FACTS.of(survey).cards[card.pci])
        for card in survey.cards
        if card.pci in CARD_FACTS.of(survey).cards
    ]


def has_its_links(host: Host, pci: str) -> bool:
    return is_linked([port for port in host.survey.ports if port.card == pci], host.settings.port_requests)


def mode_difference(host: Host) -> port_mode.Difference:
    survey = host.survey
    return port_mode.compare(survey.cards, survey.ports, CARD_FACTS.of(survey), host.settings.port_requests)


def work_of(host: Host, multi_host: Sequence[str]) -> Work:
    modes = mode_difference(host)
    # The mlx4 driver switches at once. Under manual activation that is done only where it interrupts nothing.
    going_down = {change.card.pci for change in modes.changes if change.interrupts}
    in_service = any(port.is_active and port.card in going_down for port in host.survey.ports)
    work = Work(
        host, modes, host.settings.activation != MANUAL or not in_service, multi_host, findings=list(modes.findings)
    )
    for card, state in flashable(host.survey):
        _add_card(work, card, state)
    work.burns = firmware.once_per_flash(work.burns, CARD_FACTS.of(host.survey))
    return work


def _add_card(work: Work, card: Card, state: CardState) -> None:
    host, settings = work.host, work.host.settings
    staged = pending_on(card, state, host.survey.ports)
    burn, wanted = _firmware(work, card, state)
    change = next((change for change in work.mode_changes if change.card.pci == card.pci), None)
    if damage(card, state):
        return

    live = live_modes(card, state, host.survey.ports)
    configurable = card.family == "mlx5" and not _has_error(work.modes.findings, card.pci)
    new_modes = {
        port.connector: mode
        for port, mode, _ in host.ports_with_modes
        if configurable and port.card == card.pci and mode and live.get(port.connector, mode) != mode
    }
    new_firmware = staged.of_kind(VERSION, PSID) if wanted else []
    if burn:
        runs = is_same_version(running_version(card, state), burn.image.version) and not burn.changes_psid
        new_firmware = [] if runs else [Staged(VERSION, burn.image.version)]
        work.burns.append(burn)
    pending = Pending(card, [*new_firmware, *(Staged(MODE, mode, str(port)) for port, mode in new_modes.items())])

    if pending.changes:
        spent = failed_methods(pending, state, host.survey.system.boot_id)
        shared = shared_refusal(card, Sharing(work.multi_host, settings.activation_reset_shared))
        if shared and settings.activation == RESET and not spent:
            work.findings.append(shared)
        try:
            can_reset = has_reset(card) and not shared
            work.loads[card.pci] = (choose_method(pending, settings.activation, spent, can_reset), pending)
        except Refusal:
            # The rules report what stays pending.
            work.staged_only |= {wanted} if wanted and burn else set()
    loads = card.pci in work.loads
    if wanted and new_firmware and (burn or loads):
        before = burn.flash if burn else state.journal.burn.before if state.journal.burn else state.flash
        work.firmware_changes[wanted] = back_to_firmware(before, wanted.hardware) if before else ""
    switched = dict(change.moves) if change and change.interrupts else new_modes if loads else {}
    # Any reboot loads a mode that is only stored. That puts a port at risk only if it has a link to lose.
    linked = {port.connector for port in host.survey.ports if port.card == card.pci and port.has_link}
    stored = {port: mode for port, mode in new_modes.items() if change and not loads and port in linked}
    # By the PSID that the card will have, since its result is read under that one.
    psid = burn.image.psid if burn else psid_of(card, state) or card.pci
    for port, mode in (switched | stored).items():
        work.new_modes[mode_change(psid, mode)] = back_to_mode(live.get(port, "auto"))
    work.staged_only |= {mode_change(psid, mode) for mode in stored.values()}


def _firmware(work: Work, card: Card, state: CardState) -> tuple[Burn | None, Change | None]:
    """The burn to do, and the change if the flash has or is to get the wanted image."""
    settings = work.host.settings
    if not settings.firmware_images:
        return None, None
    if state.burning and state.journal.burn and state.flash_error and state.flash_error.kind == LOCKED:
        # A burn from a run that was cut off is under way. The module waits for it, then looks for itself.
        state = state._replace(flash=state.journal.burn.before, flash_error=None)
    images, policy = images_of(settings), settings.firmware_policy
    try:
        burn = firmware.compare(card, state, images, policy)
        image = firmware.wanted_image(card, state, images, policy)
    except Refusal as refusal:
        work.findings.append(refusal.finding)
        return None, None
    return burn, firmware_change(image.psid, image.version)


def _has_error(findings: list[Finding], pci: str) -> bool:
    return any(finding.subject == pci and finding.severity == ERROR for finding in findings)
