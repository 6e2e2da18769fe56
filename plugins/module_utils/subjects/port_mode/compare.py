"""Says which ports are not in the wanted mode, and what would put them there."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ...base.files import FileChange
from ...base.finding import WARNING, Finding, Refusal
from ...base.identifiers import LINK_LAYERS
from ...base.operations import Change
from ...devices import tool_errors
from ...devices.cards import Card
from ...devices.ports import Port
from ...devices.selection import PortRequest, WantedPort, ports_with_modes
from ...maintenance import journal
from ...maintenance.cards import CardFacts, CardState
from ...maintenance.modes import in_mode
from .api import STORE_MODE, SWITCH_MODE
from .persistence import CannotPersist, file_change


class ModeChange(NamedTuple):
    """By connector. For mlx5 these are the card's settings for its next boot; for mlx4, all of the driver's types."""

    card: Card
    before: Dict[int, str]
    after: Dict[int, str]

    @property
    def by_driver(self) -> bool:
        return self.card.family == "mlx4"

    @property
    def interrupts(self) -> bool:
        """To fix an mlx4 port at the type that it has sensed disturbs nothing."""
        return self.by_driver and any(self.before[port] not in (mode, f"auto ({mode})") for port, mode in self.moves)

    @property
    def moves(self) -> List[Tuple[int, str]]:
        return [(port, mode) for port, mode in sorted(self.after.items()) if setting(self.before[port]) != mode]

    def as_change(self) -> Change:
        return Change(SWITCH_MODE if self.by_driver else STORE_MODE, self.card.pci, str(self))

    def __str__(self) -> str:
        moves = ", ".join(f"port {port} {self.before[port]} -> {mode}" for port, mode in self.moves)
        return f"{'switch' if self.by_driver else 'set'} {self.card.pci}: {moves}"


class Difference(NamedTuple):
    changes: List[ModeChange]
    file: Optional[FileChange]
    findings: List[Finding]


def setting(mlx4_type: str) -> str:
    """auto, from auto (ib)."""
    return mlx4_type.split()[0]


def compare(
    cards: Sequence[Card], ports: Sequence[Port], facts: CardFacts, requests: Sequence[PortRequest]
) -> Difference:
    wanted = ports_with_modes(ports, requests)
    changes, mlx4_types = [], {}
    findings = [
        unsupported(port, mode or "", "is not a port of a card that Linkup can configure")
        for port, mode, _ in wanted
        if port.card not in facts.cards and not in_mode(port, mode)
    ]
    for card in cards:
        own = [each for each in wanted if each.port.card == card.pci]
        if not own or card.pci not in facts.cards:
            continue
        if facts.cards[card.pci].journal_unreadable:
            findings.append(journal.unreadable(card.pci))
            continue
        try:
            change = (_mlx4_change if card.family == "mlx4" else _stored_change)(card, facts.cards[card.pci], own)
        except Refusal as refusal:
            findings.append(refusal.finding)
            continue
        if change and change.by_driver:
            # A port that nobody asked about keeps the protocol that it has.
            asked = {each.port.connector: each.mode for each in own}
            mlx4_types[card.pci] = [
                asked.get(port) or ("eth" if "eth" in now else "ib") for port, now in sorted(change.before.items())
            ]
        if change and any(setting(change.before[port]) != mode for port, mode in change.after.items()):
            changes.append(change)

    file = None
    others = [pci for pci, state in facts.cards.items() if state.mlx4_types and pci not in mlx4_types]
    try:
        file = file_change(facts.mlx4_file, mlx4_types, others) if mlx4_types else None
    except CannotPersist as reason:
        findings += [_not_persistent(pci, str(reason)) for pci in mlx4_types if not _card_keeps(facts, pci, mlx4_types)]
    return Difference(changes, file, findings)


def unsupported(port: Port, mode: str, why: str) -> Finding:
    fixes = {
        "ib": "use RoCE, which needs no subnet manager: set mode: eth for this port. InfiniBand needs a VPI card",
        "eth": "set mode: ib for this port. Ethernet needs a VPI card",
        "auto": "set mode: ib or mode: eth for this port",
    }
    seen = f"{port.name} ({port.model or 'no card'}, {port.psid or 'no PSID'}) {why}"
    return Finding("port-mode-unsupported", port.card or port.name, seen, LINK_LAYERS.get(mode, mode), fixes[mode])


def _refuse_single_protocol(state: CardState, wanted: Sequence[WantedPort]) -> None:
    # An Ethernet-only ConnectX-3 has no GUIDs, which tells where mstconfig will not.
    no_guids = state.flash is not None and set(state.flash.guids) == {"f" * 16}
    for port, mode, _ in wanted:
        listed = state.link_types is None or any(each.connector == port.connector for each in state.link_types)
        fixed = not listed or (state.link_types is None and no_guids and not port.is_infiniband)
        if fixed and (mode == "auto" or not in_mode(port, mode)):
            raise Refusal(unsupported(port, mode or "", f"speaks only {port.link_layer}"))


def _stored_change(card: Card, state: CardState, wanted: Sequence[WantedPort]) -> Optional[ModeChange]:
    for port, mode, _ in wanted:
        if mode == "auto":
            raise Refusal(unsupported(port, mode, "cannot sense its protocol; only ConnectX-3 and older can"))
        if card.family != "mlx5" and not in_mode(port, mode):
            raise Refusal(unsupported(port, mode or "", f"speaks only {port.link_layer}"))
    _refuse_single_protocol(state, wanted)
    if state.link_types is None:
        if all(in_mode(port, mode) for port, mode, _ in wanted):
            return None
        raise Refusal(tool_errors.as_finding(state.config_error, card, "mstconfig"))
    stored = {each.connector: each.next_boot or "unknown" for each in state.link_types}
    after = {port.connector: mode for port, mode, _ in wanted if mode and port.connector in stored}
    return ModeChange(card, {port: stored[port] for port in after}, after)


def _mlx4_change(card: Card, state: CardState, wanted: Sequence[WantedPort]) -> Optional[ModeChange]:
    _refuse_single_protocol(state, wanted)
    before = dict(enumerate(state.mlx4_types or (), 1))
    if state.link_types == [] or any(each.port.connector not in before for each in wanted):
        return None
    asked = {each.port.connector: each.mode for each in wanted}
    return ModeChange(card, before, {port: asked.get(port) or setting(now) for port, now in before.items()})


def _card_keeps(facts: CardFacts, pci: str, types: Dict[str, List[str]]) -> bool:
    stored = [each.next_boot for each in facts.cards[pci].link_types or ()]
    return stored == types[pci] and facts.mlx4_file.text is None


def _not_persistent(pci: str, reason: str) -> Finding:
    fix = f"store them on the card, as in: mstconfig -d {pci} set LINK_TYPE_P1=ETH LINK_TYPE_P2=IB"
    seen = f"the port types last only until the driver is loaded again: {reason}"
    return Finding("port-mode-not-persistent", pci, seen, "types that outlive a reboot", fix, WARNING)
