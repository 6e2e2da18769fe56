"""Says which settings differ on each card from the wanted ones, and refuses those that the card does not offer."""

import difflib
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set

from ...base.finding import Finding
from ...base.operations import Change
from ...devices import mstconfig, tool_errors
from ...devices.cards import Card
from ...devices.mstconfig import Setting, is_per_function, link_type_connector, number_in, on_function
from ...devices.ports import Port
from ...devices.selection import PortRequest, fits, name_of, ports_with_modes, vfs_of
from ...maintenance.cards import CardFacts, CardState
from ...maintenance.damage import damage
from ...maintenance.staged import own_settings
from .api import ADOPT_SETTINGS, STORE_SETTING
from .entries import DEFAULT, Entry, Value
from .names import HIDDEN_NAMES, gate_name, gate_of, risk_of, split

INVALID = "card-setting-invalid"
DANGEROUS = "card-setting-dangerous"
# These are errors in the inventory, and not of the host that shows them.
INVENTORY_ERRORS = (INVALID, DANGEROUS)

SRIOV_EN = "SRIOV_EN"
NUM_OF_VFS = "NUM_OF_VFS"
VF_SETTINGS = (SRIOV_EN, NUM_OF_VFS, "PF_NUM_OF_VF")


class Wanted(NamedTuple):
    """`setting` is None while the setting that reveals it is not stored yet."""

    name: str
    value: Value
    setting: Optional[Setting]

    @property
    def number(self) -> Optional[int]:
        """None for a label that the card has not printed."""
        cells = self.setting[:3] if self.setting else ()
        return next((number_in(cell) for cell in cells if self.value.fits(cell)), self.value.number)

    @property
    def is_stored(self) -> bool:
        return self.setting is not None and self.value.fits(self.setting.next_boot)

    @property
    def needs_loading(self) -> bool:
        """Where the card does not tell its current value, any value that is written needs that."""
        if self.setting is None or self.setting.current is None:
            return not self.is_stored
        return self.number != number_in(self.setting.current)

    def __str__(self) -> str:
        if self.setting is None:
            return f"{self.name}: hidden until another setting is stored, wanted {self.value}"
        default, current, next_boot = (cell or "unknown" for cell in self.setting[:3])
        return f"{self.name}: default {default}, current {current}, next boot {next_boot}, wanted {self.value}"


class CardSettings(NamedTuple):
    """All that is `wanted` of one card. `kept` are further settings that rdma_ports decides."""

    card: Card
    state: CardState
    wanted: List[Wanted]
    kept: Set[str]

    @property
    def writes(self) -> List[Wanted]:
        return [each for each in self.wanted if not each.is_stored]

    @property
    def loads(self) -> List[Wanted]:
        """What a reset is to load. A setting behind a gate that closes cannot be read back, and is left out."""
        writes = {each.name for each in self.writes}
        return [
            each for each in self.wanted if each.needs_loading and not (each.setting and gate_name(each.name) in writes)
        ]

    @property
    def raises_vf_limit(self) -> bool:
        return any(split(each.name).base in VF_SETTINGS and each.number for each in self.loads)

    @property
    def adopted(self) -> List[Wanted]:
        """Stored and not running, as wanted, but by somebody else or by a run that was cut off."""
        own = own_settings(self.state)
        return [each for each in self.loads if each.is_stored and each.name not in own]

    @property
    def changes(self) -> List[Change]:
        pci = self.card.pci
        changes = [Change(STORE_SETTING, pci, f"set {pci} {each}") for each in self.writes]
        changes += [Change(ADOPT_SETTINGS, pci, f"take over {pci} {each}") for each in self.adopted]
        unfinished = Change(ADOPT_SETTINGS, pci, f"finish the settings of {pci}, which an earlier run began")
        return changes or [unfinished] * bool(self.state.journal.undo)


class Difference(NamedTuple):
    """Nothing may be written on the host if there are `findings`."""

    cards: List[CardSettings]
    findings: List[Finding]


def compare(
    cards: Sequence[Card],
    ports: Sequence[Port],
    facts: CardFacts,
    entries: Sequence[Entry],
    requests: Sequence[PortRequest],
) -> Difference:
    difference = Difference([], [])
    for card, state in facts.flashable(cards):
        own = _ports_of(card, ports)
        is_named = any(matched_ports(entry, own, requests) for entry in entries)
        harm = damage(card, state)
        if harm or state.defaults is None:
            # If only `vfs` is asked of it, the card may do without the tool.
            refusal = harm or tool_errors.as_finding(state.config_error, card, "mstconfig")
            difference.findings.extend([refusal] * is_named)
            continue
        comparison = _Comparison(card, state, own, requests)
        for entry in entries:
            comparison.add(entry)
        settings = comparison.finish()
        difference.findings.extend(comparison.findings)
        if settings.wanted or settings.kept or state.journal.undo:
            difference.cards.append(settings)
    return difference


def matched_ports(entry: Entry, ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[Port]:
    """Of any kind, since a setting may be what makes a port unusable."""
    return [port for port in ports if fits(entry.match, port, name_of(port, requests))]


def vf_limit_name(state: CardState, function: int) -> str:
    """The setting that limits the VFs of a PCI function."""
    per_function = state.setting("PF_NUM_OF_VF_VALID")
    return on_function("PF_NUM_OF_VF", function) if per_function and number_in(per_function.next_boot) else NUM_OF_VFS


def function_of(port: Port) -> int:
    return int((port.pci or "0")[-1])


def _ports_of(card: Card, ports: Sequence[Port]) -> List[Port]:
    """With the ports behind a bond, and a stub for each function that has none, as without a driver."""
    own = [
        each
        for port in ports
        if port.card == card.pci
        for each in (map(port.as_member, port.members) if port.members else [port])
    ]
    bare = [pci for pci in card.functions if all(port.pci != pci for port in own)]
    return own + [Port(pci, 1, int(pci[-1]) + 1, pci, card.pci, card.model, card.psid) for pci in bare]


class _Comparison:
    def __init__(self, card: Card, state: CardState, ports: List[Port], requests: Sequence[PortRequest]) -> None:
        self.card, self.state, self.ports, self.requests = card, state, ports, requests
        self.offered = {name.upper(): name for name in state.setting_names}
        self.values: Dict[str, Value] = {}
        self.others: Optional[str] = None
        self.allowed: Set[str] = set()
        self.kept: Set[str] = set()
        self.needed: Set[str] = set()
        self.findings: List[Finding] = []

    def add(self, entry: Entry) -> None:
        """A later entry wins."""
        ports = matched_ports(entry, self.ports, self.requests)
        if ports:
            self.others = entry.others or self.others
            self.allowed.update(entry.allow)
            # So that NAME_P2 wins over NAME.
            for written, value in sorted(entry.settings.items(), key=lambda item: bool(split(item[0]).port)):
                self.values.update(dict.fromkeys(self._names(written, ports), value))

    def finish(self) -> CardSettings:
        self._follow_modes()
        self._follow_vfs()
        self.needed = {*self.values, *self.kept}
        for name in self.values:
            self._check_offered(name)
        for name in (*(self.state.changed_settings or ()), *self.state.journal.undo) if self.others == DEFAULT else ():
            self._want_default(name)
        # What a run that was cut off has written, and nobody wants any more, goes back.
        for name, number in self.state.journal.undo.items():
            if self.state.setting(name) and name not in self.kept:
                self.values.setdefault(name, Value(number))
        for each in self._wanted():
            self._check_risk(each)
        return CardSettings(self.card, self.state, self._wanted(), self.kept)

    def _wanted(self) -> List[Wanted]:
        return [Wanted(name, value, self.state.setting(name)) for name, value in self.values.items()]

    def _names(self, written: str, ports: Sequence[Port]) -> Iterator[str]:
        """A setting of a port or of a function stands for that of each matched port."""
        base, port_suffix, element, _ = split(written)
        if is_per_function(base):
            names = [on_function(written, function_of(port)) for port in ports]
        elif not port_suffix and {f"{base}_P1{element}", f"{gate_name(written)}_P1"} & self.offered.keys():
            names = [f"{base}_P{port.connector}{element}" for port in ports]
        else:
            names = [written]
        return (self.offered.get(name, name) for name in names)

    def _follow_modes(self) -> None:
        for port, mode, _ in ports_with_modes(self.ports, self.requests):
            name = f"LINK_TYPE_P{port.connector}"
            if mode:
                self.kept.add(name)
                value = self.values.pop(name, None)
                if value and not value.fits(f"{mode}({mstconfig.NUMBERS[mode]})"):
                    self._invalid(f"{name}: {value} contradicts mode: {mode} in rdma_ports", f"remove {name}")

    def _follow_vfs(self) -> None:
        least: Dict[str, int] = {}
        for port in self.ports if self.state.setting(SRIOV_EN) else ():
            count, name = vfs_of(port, self.requests), vf_limit_name(self.state, function_of(port))
            if count:
                least.update({SRIOV_EN: 1, name: max(count, least.get(name, 0))})
        for name, count in least.items():
            self._want_at_least(name, count)

    def _want_at_least(self, name: str, count: int) -> None:
        """A limit is raised, and never lowered."""
        setting, value = self.state.setting(name), self.values.get(name)
        if value and (value.number or 0) < count:
            self._invalid(f"{name}: {value} contradicts vfs in rdma_ports, which needs {count}", f"remove {name}")
        elif setting and not value:
            self.kept.add(name)
            running, stored = (
                number_in(cell) or 0 for cell in (setting.current or setting.next_boot, setting.next_boot)
            )
            if min(running, stored) < count:
                self.values[name] = Value(max(count, running, own_settings(self.state).get(name, 0)))

    def _check_offered(self, name: str) -> None:
        setting, gate = self.state.setting(name), gate_of(name)
        gate_setting = gate and self.state.setting(gate.name)
        if setting and setting.read_only and not self.values[name].fits(setting.next_boot):
            self._invalid(f"{name} is read-only on this card", f"remove {name}")
        elif gate and gate_setting:
            is_open = gate.is_open_at(number_in(gate_setting.next_boot))
            wanted = self.values.get(gate.name)
            # A label whose number is unknown differs from the stored value.
            number = wanted and Wanted(gate.name, wanted, gate_setting).number
            will_open = is_open if not wanted else not is_open if number is None else gate.is_open_at(number)
            # Another release of the tool may show the setting although its gate is closed.
            if not will_open and (is_open or setting is None):
                fix = f"set {split(gate.name).for_the_tool}: {'true' if gate.opens_when_on else 'false'} with it"
                self._invalid(f"the card offers {name} only while {gate.name} allows it", fix)
            elif is_open and setting is None:
                self._not_offered(name)
        elif setting is None:
            self._not_offered(name)

    def _not_offered(self, name: str) -> None:
        base = split(name).base + split(name).port
        elements = [each for each in self.offered if each.startswith(f"{base}[")]
        known = {split(each).base + split(each).port: None for each in self.offered.values()}
        near = difflib.get_close_matches(base, [*known, *HIDDEN_NAMES], n=1, cutoff=0.75)
        if elements:
            fix = f"name its elements, from {elements[0]} to {elements[-1]}"
        elif near and near[0] != name:
            fix = f"did you mean {near[0]}? Otherwise narrow the match"
        else:
            fix = f"narrow the match, or choose from: mstconfig -d {self.card.pci} query"
        self._invalid(f"the {self.card.model} ({self.card.psid or 'no PSID'}) offers no setting {name}", fix)

    def _want_default(self, name: str) -> None:
        setting = self.state.setting(name)
        gates = set(map(gate_name, self.needed))
        # A port's mode is never reset in passing.
        if not setting or setting.read_only or name in {*self.values, *self.kept, *gates} or link_type_connector(name):
            return
        if setting.default is None:
            self._invalid(f"the card does not tell the default of {name}", "name the setting, or set others: keep")
        else:
            self.values[name] = Value(number_in(setting.default), mstconfig.label_in(setting.default))

    def _check_risk(self, wanted: Wanted) -> None:
        name = split(wanted.name)
        risk = risk_of(wanted.name, wanted.number)
        is_allowed = not self.allowed.isdisjoint(map(str.upper, (name.base, name.base + name.port, name.for_the_tool)))
        if risk and wanted.needs_loading and not is_allowed and wanted.name not in self.kept:
            seen = f"{wanted}. This can {risk}"
            fix = f"if you are sure, add allow: [{name.base}] to the entry of rdma_card_settings"
            self.findings.append(Finding(DANGEROUS, self.card.pci, seen, "a setting that is safe to change", fix))

    def _invalid(self, seen: str, fix: str) -> None:
        self.findings.append(invalid(self.card, seen, fix))


def invalid(card: Card, seen: str, fix: str) -> Finding:
    return Finding(INVALID, card.pci, seen, "settings that the card offers", fix)
