"""Chooses, for each host, the reset or reboot that loads its pending changes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from ....module_utils.base.finding import Finding, Refusal
from ....module_utils.devices.ports import NO_GUID
from ....module_utils.maintenance.cards import CARD_FACTS
from ....module_utils.maintenance.foreign import foreign_pending, foreign_settings
from ....module_utils.maintenance.modes import in_mode
from ....module_utils.maintenance.policies import MANUAL, REBOOT, RESET
from ....module_utils.maintenance.sharing import Sharing, shared_refusal
from ....module_utils.maintenance.staged import (
    PSID,
    VERSION,
    Pending,
    choose_method,
    failed_methods,
    from_keys,
    has_reset,
    pending_on,
)
from ....module_utils.subjects.activation.api import ACTIVATE, ActivateArgs, loading, rebooting_for
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Activation, Activator, Needs, PendingChange
from ...core.plan import Plan, Step
from ..firmware.api import cards_of
from .variables import ActivationSettings


def activations(cluster: Cluster, plan: Plan, changes: Mapping[str, Sequence[PendingChange]]) -> dict[str, Activation]:
    multi_host = multi_host_cards(cluster) if changes else {}
    return {
        name: _activation(cluster, plan, cluster.hosts[name], own, multi_host.get(name, []))
        for name, own in changes.items()
    }


def cards_back(host: Host) -> list[str]:
    """The cards that are back from a restart, whose run was cut off before it could check them."""
    restarted = ((card, state) for card, state in cards_of(host) if state.journal.unsettled)
    return [card.pci for card, state in restarted if not pending_on(card, state, host.survey.ports).values]


ACTIVATOR = Activator(
    activations,
    cards_back,
    lambda cards: Step(ACTIVATE, ActivateArgs(MANUAL, list(cards), wait=0)),
    lambda command: Step(ACTIVATE, ActivateArgs(cards=[], resume=command)),
)


def brings_up(cluster: Cluster, plan: Plan) -> Iterator[str]:
    for host in cluster.working():
        cards = _activated_cards(host.name, plan)
        if any(port.card in cards and not in_mode(port, mode) for port, mode, _ in host.ports_with_modes):
            yield host.name


def fixes(forecast: Forecast) -> Iterator[Fix]:
    for name in forecast.cluster.hosts:
        if cards := _activated_cards(name, forecast.plan):
            yield Fix(name, {"port-mode-mismatch", "firmware-pending-reset"}, on=cards)


def _activation(
    cluster: Cluster, plan: Plan, host: Host, changes: Sequence[PendingChange], multi_host: list[str]
) -> Activation:
    settings = ActivationSettings.of(host.settings)
    allowed = REBOOT if cluster.goal == "reboot" else settings.activation
    reasons = [text for change in changes if change.card is None and allowed == REBOOT for text in change.loads]
    loads = list(_card_loads(plan, host, changes, allowed, Sharing(multi_host, settings.activation_reset_shared)))
    if not loads and not reasons:
        return Activation()
    reboots = bool(reasons) or any(method == REBOOT for method, _ in loads)
    reason, cards = ", ".join(reasons) or None, [pending.card.pci for _, pending in loads]
    lines = [rebooting_for(reason)] if reason else []
    lines += [loading(REBOOT if reboots else RESET, pending) for _, pending in loads]
    is_cleared = cluster.check_mode and any(change.clears_foreign for change in changes)
    if cluster.check_mode and not is_cleared and settings.activation_foreign_settings == "refuse":
        # The module would say so only once something is staged, and check mode stages nothing.
        for finding in _foreign_settings(host, None if reboots else cards):
            plan.refuse(host.name, finding)
    same_firmware = [pending.card.pci for _, pending in loads if not pending.of_kind(VERSION, PSID)]
    args = ActivateArgs(
        allowed,
        cards or None,
        settings.ports_option,
        multi_host,
        settings.activation_reset_shared,
        reason,
        settings.activation_reboot_timeout,
        foreign_settings="allow" if is_cleared else settings.activation_foreign_settings,
        keep_firmware=same_firmware if settings.activation_foreign_settings == "refuse" else None,
        **settings.interruption_options,
    )
    return Activation(
        [Step(ACTIVATE, args, lines)],
        cards,
        reboots=reboots,
        may_reboot=allowed == REBOOT,
        without_reboot=() if reboots else [Step(ACTIVATE, args._replace(activation=RESET), lines)],
    )


def _foreign_settings(host: Host, restarted: Sequence[str] | None) -> Iterator[Finding]:
    """`restarted` is None for all cards. A stated mode overwrites a pending one."""
    for card, _ in cards_of(host):
        settings = foreign_settings(card, CARD_FACTS.of(host.survey), host.survey.ports, host.settings.port_requests)
        modes = [
            f"LINK_TYPE_P{port.connector}" for port, mode, _ in host.ports_with_modes if mode and port.card == card.pci
        ]
        if (restarted is None or card.pci in restarted) and (finding := foreign_pending(card, settings, modes)):
            yield finding


def _card_loads(
    plan: Plan, host: Host, changes: Sequence[PendingChange], allowed: str, sharing: Sharing
) -> Iterator[tuple[str, Pending]]:
    """The method for each card that can be activated, and what it loads. The rules report what stays pending."""
    for card, state in cards_of(host):
        own = [change for change in changes if change.card == card.pci]
        pending = Pending(card, from_keys(dict.fromkeys(key for change in own for key in change.loads)))
        if not pending.values:
            continue
        failed, shared = failed_methods(pending, state, host.survey.system.boot_id), shared_refusal(card, sharing)
        if shared and allowed == RESET and not failed:
            plan.refuse(host.name, shared)
        can_reset = has_reset(card) and not shared and all(change.needs != Needs.REBOOT for change in own)
        try:
            yield choose_method(pending, allowed, failed, can_reset), pending
        except Refusal:
            continue


def multi_host_cards(cluster: Cluster) -> dict[str, list[str]]:
    """By host, the cards whose flash or system image GUID another host has too."""
    seen_at: dict[Hashable, set[tuple[str, str]]] = {}
    for host in cluster.hosts.values():
        for card, state in cards_of(host):
            guids = (port.system_guid for port in host.survey.ports if port.card == card.pci)
            for identity in {state.flash and state.flash.identity, *guids} - {None, (), NO_GUID}:
                seen_at.setdefault(identity, set()).add((host.name, card.pci))
    shared = {place for places in seen_at.values() if len(dict(places)) > 1 for place in places}
    found: dict[str, list[str]] = {}
    for name, pci in sorted(shared):
        found.setdefault(name, []).append(pci)
    return found


def _activated_cards(name: str, plan: Plan) -> set[str]:
    return {card for args in plan.planned(name, ACTIVATE) for card in args.cards or ()}
