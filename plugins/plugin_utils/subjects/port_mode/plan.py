"""Finds the port modes that are to be set, or are set and wait for a reset."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ....module_utils.base.finding import ERROR
from ....module_utils.devices.cards import Card
from ....module_utils.maintenance.cards import CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.modes import in_mode, live_modes
from ....module_utils.maintenance.policies import MANUAL
from ....module_utils.maintenance.staged import MODE, Staged, psid_of
from ....module_utils.subjects.port_mode.api import LATER, NOW, SET_MODES, SetModesArgs
from ....module_utils.subjects.port_mode.compare import Difference, ModeChange
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan, Step
from ...rollout.variables import RolloutSettings
from ..firmware.api import cards_of, hardware_of, has_its_links, once_readable
from .canary import difference, mode_key

UNSUPPORTED = "port-mode-unsupported"

_ONLY_STAGED = "provision only stages this: reboot the host afterwards, or set rdma_activation: reset"


def pending(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    if cluster.goal != "provision":
        return
    refusing = _hardware_that_refuses(cluster)
    for host in cluster.working():
        modes = sorted({entry.mode for entry in host.settings.ports if entry.mode})
        if modes and plan.has_work("drivers", host.name) and _has_unread_card(host):
            plan.note(host.name, once_readable(host, f"set the ports that are not in mode {' or '.join(modes)}"))
        elif modes:
            differs = difference(host)
            for finding in differs.findings:
                plan.refuse(host.name, finding)
            for change in _HostModes(host, differs).pending():
                yield replace(
                    change, keys={key: way for key, way in change.keys.items() if key.hardware not in refusing}
                )


def brings_up(cluster: Cluster, plan: Plan) -> Iterator[str]:
    for host in cluster.working():
        switched = _switched_cards(host, plan)
        if any(port.card in switched and not in_mode(port, mode) for port, mode, _ in host.ports_with_modes):
            yield host.name


def fixes(forecast: Forecast) -> Iterator[Fix]:
    for name, host in forecast.cluster.hosts.items():
        if forecast.plan.planned(name, SET_MODES):
            yield Fix(name, {"port-mode-mismatch"}, then=_ONLY_STAGED)
            yield Fix(name, {"port-mode-mismatch", "firmware-pending-reset"}, on=_switched_cards(host, forecast.plan))


class _HostModes:
    def __init__(self, host: Host, differs: Difference) -> None:
        self.host, self.differs, self.settings = host, differs, RolloutSettings.of(host.settings)
        # What the plan refuses is left out, so that one card's fault does not stop the work on another.
        refused = {finding.subject for finding in differs.findings if finding.severity == ERROR}
        self.cards = [each for each in cards_of(host) if each[0].pci not in refused and not damage(*each)]
        self.addresses = {card.pci for card, _ in self.cards}
        self.changes = {change.card.pci: change for change in differs.changes if change.card.pci in self.addresses}
        # The mlx4 driver switches at once. Under manual activation that is done only if no ACTIVE port goes down.
        going_down = {pci for pci, change in self.changes.items() if change.interrupts}
        in_service = any(port.is_active and port.card in going_down for port in host.survey.ports)
        self.switch_now = self.settings.activation != MANUAL or not in_service
        self.steps = self._steps()

    def pending(self) -> Iterator[PendingChange]:
        if self.steps:
            yield PendingChange(self.host.name, steps=self.steps)
        for card, state in self.cards:
            change = self.changes.get(card.pci)
            if change and change.interrupts:
                yield from self._by_driver(change, state)
            elif card.family == "mlx5":
                yield from self._by_firmware(card, state, change)

    def _by_driver(self, change: ModeChange, state: CardState) -> Iterator[PendingChange]:
        for connector, mode in change.moves:
            if self.switch_now:
                switch = self._new_mode(change.card, state, connector, mode, is_written=True)
                yield replace(switch, needs=Needs.NOTHING, loads=(), interrupts=True, risky_when_staged=True)
            elif self.differs.file:
                # The next reboot, whoever causes it, loads the mode from the file.
                yield self._new_mode(change.card, state, connector, mode, is_written=True)

    def _by_firmware(self, card: Card, state: CardState, change: ModeChange | None) -> Iterator[PendingChange]:
        live = live_modes(card, state, self.host.survey.ports)
        for port, mode, _ in self.host.ports_with_modes:
            if port.card == card.pci and mode and live.get(port.connector, mode) != mode:
                yield self._new_mode(card, state, port.connector, mode, is_written=change is not None)

    def _new_mode(self, card: Card, state: CardState, connector: int, mode: str, *, is_written: bool) -> PendingChange:
        host, ports = self.host, self.host.survey.ports
        old = live_modes(card, state, ports).get(connector, "auto")
        return PendingChange(
            host.name,
            card.pci,
            keys={mode_key(hardware_of(host, card, state), mode): f"set mode: {old} in rdma_ports"},
            steps=self.steps if is_written else (),
            needs=Needs.RESET,
            loads=[Staged(MODE, mode, str(connector)).key],
            # Any reboot loads a mode that is only stored. That is a risk only for a port with a link to lose.
            risky_when_staged=any(
                port.has_link and (port.card, port.connector) == (card.pci, connector) for port in ports
            ),
            begun=not is_written,
            # A card that has no link yet risks nothing, and the new mode may give it one.
            rank=int(has_its_links(host, card.pci)),
        )

    def _steps(self) -> list[Step]:
        changes = [each.as_change() for each in self.changes.values() if self.switch_now or not each.interrupts]
        changes += [self.differs.file.as_change()] if self.differs.file else []
        ports = [
            {"match": {"pci": port.pci, "port": port.port}, "mode": mode}
            for port, mode, _ in self.host.ports_with_modes
            if mode and port.card in self.addresses
        ]
        args = SetModesArgs(ports, NOW if self.switch_now else LATER, **self.settings.interruption_options)
        return [Step(SET_MODES, args, changes)] if changes and ports else []


def _switched_cards(host: Host, plan: Plan) -> Collection[str]:
    """The cards whose driver switches their mode, with no reset."""
    switches = any(args.apply == NOW for args in plan.planned(host.name, SET_MODES))
    return {card.pci for card in host.survey.cards if card.family == "mlx4" and switches}


def _hardware_that_refuses(cluster: Cluster) -> set[str]:
    """By PSID. A card that lacks a protocol refuses it without harm, so each such card may report that itself."""
    return {
        psid_of(card, state) or card.pci
        for host in cluster.hosts.values()
        for result in host.results_of(SET_MODES)
        for card, state in cards_of(host)
        if any((finding.code, finding.subject) == (UNSUPPORTED, card.pci) for finding in result.findings)
    }


def _has_unread_card(host: Host) -> bool:
    return any(
        not card.devices or (state.link_types is None and state.config_error is None) for card, state in cards_of(host)
    )
