"""Has the cards check the settings that are to be written, and then hands those to the rollout."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.maintenance.policies import MANUAL
from ....module_utils.maintenance.staged import staged_setting
from ....module_utils.subjects.card_settings.api import STORE, VALIDATE, SettingsArgs
from ....module_utils.subjects.card_settings.compare import INVENTORY_ERRORS, CardSettings, Difference
from ...core.cluster import Cluster, Host
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan, Step
from ...core.text import name_some
from ..activation.api import multi_host_cards
from ..firmware.api import cards_of, hardware_of, has_its_links, once_readable
from .canary import setting_key, way_back
from .difference import difference_of, foreign_changes
from .variables import CardSettingsVariables

STAGE = "card-settings-check"


def plan_validation(cluster: Cluster, plan: Plan) -> None:
    """Only mstconfig knows which values a setting takes. Only hosts with something to write ask it."""
    for name, difference in _differences(cluster, plan).items():
        host = cluster.hosts[name]
        if any(each.writes for each in difference.cards) and not difference.findings and not host.results_of(VALIDATE):
            plan.add(STAGE, name, Step(VALIDATE, _args(host)._replace(validate_only=True), resurvey="never"))


def pending(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    differences = _differences(cluster, plan)
    for host in cluster.working() if cluster.goal == "provision" else ():
        if host.name not in differences and CardSettingsVariables.of(host.settings).card_settings:
            plan.note(host.name, once_readable(host, "store the settings of rdma_card_settings"))
    invalid_on = _hosts_with_invalid_settings(cluster, differences)
    multi_host = multi_host_cards(cluster) if any(each.cards for each in differences.values()) else {}
    for name, difference in differences.items():
        host = cluster.hosts[name]
        refusals = [*difference.findings, *_shared_cards(host, difference, multi_host.get(name, ()))]
        for finding in refusals:
            plan.refuse(name, finding)
        if refusals or not any(each.changes or each.loads for each in difference.cards):
            continue
        if invalid_on:
            plan.refuse(name, _held(invalid_on, difference))
        elif not (_enables_infiniband_vfs(host, difference) and plan.objections("vfs", cluster)):
            yield from _changes(host, difference, plan)


def _shared_cards(host: Host, difference: Difference, multi_host: Collection[str]) -> Iterator[Finding]:
    """A card has one set of settings, which its other hosts would get at its next restart, with no canary."""
    allowed = CardSettingsVariables.of(host.settings).activation_reset_shared
    for pci in (each.card.pci for each in difference.cards if each.writes):
        if pci in multi_host and pci not in allowed:
            seen = "the card also serves other hosts, which would get its new settings too"
            fix = f'if that is intended, allow it: rdma_activation_reset_shared: ["{pci}"]'
            yield Finding("reset-card-shared", pci, seen, "a card that only this host depends on", fix)


def _differences(cluster: Cluster, plan: Plan) -> dict[str, Difference]:
    """Of the hosts that manage their cards' settings, and have the driver and the tool by now."""
    return {
        host.name: difference_of(host)
        for host in cluster.working()
        if cluster.goal == "provision" and CardSettingsVariables.of(host.settings).manages_card_settings
        if not (plan.has_work("drivers", host.name) and _has_unread_card(host))
    }


def _has_unread_card(host: Host) -> bool:
    return any(
        not card.devices or (state.defaults is None and not state.config_error) for card, state in cards_of(host)
    )


def _hosts_with_invalid_settings(cluster: Cluster, differences: dict[str, Difference]) -> list[str]:
    """By the survey, or by the check, which has failed such a host."""
    found = {
        name: [each for result in host.results_of(VALIDATE) for each in result.findings]
        for name, host in cluster.hosts.items()
    }
    found |= {name: difference.findings for name, difference in differences.items()}
    return [name for name, findings in found.items() if any(each.code in INVENTORY_ERRORS for each in findings)]


def _enables_infiniband_vfs(host: Host, difference: Difference) -> bool:
    raised = {each.card.pci for each in difference.cards if each.raises_vf_limit}
    return any(port.is_infiniband and port.card in raised for port in host.survey.ports)


def _changes(host: Host, difference: Difference, plan: Plan) -> Iterator[PendingChange]:
    variables, foreign = CardSettingsVariables.of(host.settings), foreign_changes(host, difference)
    if variables.activation != MANUAL and variables.activation_foreign_settings == "refuse":
        changing = {each.card.pci for each in difference.cards if each.loads}
        if refusals := [finding for finding in foreign if finding.subject in changing]:
            for finding in refusals:
                plan.refuse(host.name, finding)
            return
    changes = [change for each in difference.cards for change in each.changes]
    steps = [Step(STORE, _args(host), changes)] if changes else []
    for each in difference.cards:
        if each.changes or each.loads:
            yield replace(_on_card(host, each, steps if each.changes else []), clears_foreign=not foreign)


def _on_card(host: Host, settings: CardSettings, steps: list[Step]) -> PendingChange:
    card, state, loads = settings.card, settings.state, settings.loads
    numbers = {
        name: each
        for result in host.results_of(VALIDATE)
        for name, each in result.value.numbers.get(card.pci, {}).items()
    }
    values = {each.name: numbers.get(each.name, each.value if each.number is None else each.number) for each in loads}
    hardware = hardware_of(host, card, state)
    # Only a new boot shows that a card which does not tell its current values has loaded them.
    can_reset = all(each.setting is None or each.setting.default is not None for each in loads)
    return PendingChange(
        host.name,
        card.pci,
        keys={setting_key(hardware, each.name, values[each.name]): way_back(each) for each in loads},
        steps=steps,
        needs=Needs.NOTHING if not loads else Needs.RESET if can_reset else Needs.REBOOT,
        loads=[staged_setting(name, str(value)).key for name, value in values.items()],
        begun=bool(state.journal.undo) or not settings.writes,
        rank=int(not has_its_links(host, card.pci)),
    )


def _args(host: Host) -> SettingsArgs:
    variables = CardSettingsVariables.of(host.settings)
    return SettingsArgs(
        [entry.model_dump(exclude_none=True) for entry in variables.card_settings], variables.ports_option
    )


def _held(invalid_on: list[str], difference: Difference) -> Finding:
    seen = f"held back, since rdma_card_settings is refused on {name_some(invalid_on)}"
    wanted = "; ".join(change.text for each in difference.cards for change in each.changes) or "its settings running"
    return Finding("rollout-held", WHOLE_HOST, seen, wanted, "correct rdma_card_settings, and run again", WARNING)
