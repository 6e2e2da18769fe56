"""Says how a change has turned out on the cards that Linkup has given it, in this run or an earlier one."""

from collections.abc import Iterator

from ....module_utils.devices.cards import Card
from ....module_utils.maintenance.cards import CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.links import lost_link
from ....module_utils.maintenance.modes import live_modes
from ....module_utils.maintenance.staged import (
    MODE,
    PSID,
    VERSION,
    discarded,
    failed_methods,
    pending_on,
    psid_of,
)
from ....module_utils.subjects.port_mode.compare import setting
from ...core.cluster import Host
from ...rollout.change import Change, Result, Status
from .changes import back_to_firmware, firmware_change, mode_change
from .work import flashable, has_its_links


def card_results(host: Host) -> Iterator[Result]:
    for card, state in flashable(host.survey):
        pending = pending_on(card, state, host.survey.ports)
        if change := _firmware_on(state):
            burn = state.journal.burn
            doubt = "its flash cannot be read" if state.flash is None else None
            result = _result(change, host, card, state, is_staged=bool(pending.of_kind(VERSION, PSID)), doubt=doubt)
            yield result._replace(way_back=back_to_firmware(burn.before, burn.psid) if burn else "")
        for mode in sorted(_modes_on(host, card, state)):
            failure = discarded(card, state, host.survey.ports)
            change = mode_change(psid_of(card, state) or card.pci, mode)
            yield _result(
                change, host, card, state, is_staged=bool(pending.of_kind(MODE)), doubt=failure and failure.seen
            )


def _firmware_on(state: CardState) -> Change | None:
    flash, burn = state.flash, state.journal.burn
    if state.journaled and flash and flash.psid and flash.version:
        return firmware_change(flash.psid, flash.version)
    return firmware_change(burn.psid, burn.version) if burn else None


def _modes_on(host: Host, card: Card, state: CardState) -> set[str]:
    """Of a card whose mode Linkup has set: what it is set to, and what a restart has failed to load."""
    if not state.journal.switched_mode:
        return set()
    stored = {each.connector: each.next_boot for each in state.link_types or () if each.next_boot}
    by_driver = map(setting, state.mlx4_types or ())
    modes = set(by_driver) or set((live_modes(card, state, host.survey.ports) | stored).values())
    attempted = (change for attempt in state.journal.attempts for change in attempt.changes)
    return modes | {change.split()[0] for change in attempted if " on port " in change}


def _result(change: Change, host: Host, card: Card, state: CardState, *, is_staged: bool, doubt: str | None) -> Result:
    ports = host.survey.ports
    if harm := damage(card, state) or (None if is_staged else lost_link(ports, card.pci, state.journal.links)):
        return Result(change, Status.FAILED, harm.seen, [card.pci], harm)
    if is_staged:
        spent = failed_methods(pending_on(card, state, ports), state, host.survey.system.boot_id)
        doubt = f"a {spent[-1]} did not load it" if spent else "it is staged there and not running yet"
    elif not doubt and not has_its_links(host, card.pci):
        doubt = "a port there has no link"
    return Result(change, Status.UNCLEAR if doubt else Status.RUNNING, doubt or "", [card.pci])
