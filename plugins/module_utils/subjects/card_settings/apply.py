"""The card_settings module's work."""

from typing import Callable, Dict, List, Optional, Sequence

from ...base.finding import INFO, Finding, Refusal
from ...base.outcome import Outcome
from ...devices.flint import last_error
from ...devices.mstconfig import link_type_connector, number_in
from ...devices.selection import PortRequest
from ...maintenance import journal
from ...maintenance.cards import CARD_SETTINGS
from ...maintenance.host import View, look, sole_access
from ...maintenance.journal import Written
from ...maintenance.links import links_of
from ...maintenance.staged import staged_setting
from . import tool
from .api import StoreResult, ValidateResult
from .compare import CardSettings, Difference, Wanted, compare
from .entries import Entry, Value
from .names import gate_name

# Each round can reveal settings for the next. mstconfig has no gate behind a gate, so three would do.
_MOST_ROUNDS = 6


def validate(entries: Sequence[Entry], requests: Sequence[PortRequest], outcome: Outcome) -> None:
    with sole_access(check_mode=True):
        outcome.returns(_validated(_comparer(entries, requests)(look(CARD_SETTINGS)), outcome))


def converge(entries: Sequence[Entry], requests: Sequence[PortRequest], outcome: Outcome) -> None:
    comparer = _comparer(entries, requests)
    with sole_access(outcome.check_mode) as lock:
        view = look(CARD_SETTINGS)
        difference = comparer(view)
        _validated(difference, outcome)
        if outcome.errors:
            return
        if any(each.changes for each in difference.cards):
            difference = _change(difference, _Writer(view, lock, outcome), comparer, outcome)
        outcome.returns(StoreResult([each.card.pci for each in difference.cards if each.loads]))


def _comparer(entries: Sequence[Entry], requests: Sequence[PortRequest]) -> Callable[[View], Difference]:
    return lambda view: compare(view.cards, view.ports, view.facts, entries, requests)


def _validated(difference: Difference, outcome: Outcome) -> ValidateResult:
    outcome.findings += difference.findings
    result = ValidateResult({})
    for each in () if difference.findings else difference.cards:
        result.numbers[each.card.pci], problems = tool.validate(each.card, each.writes)
        outcome.findings += problems
    return result


def _change(
    difference: Difference, writer: "_Writer", comparer: Callable[[View], Difference], outcome: Outcome
) -> Difference:
    after = difference
    if not outcome.check_mode:
        try:
            after = writer.reach(comparer)
        except Refusal as refusal:
            raise Refusal(writer.roll_back(refusal.finding, difference)) from None
        writer.commit(after)
    for each in difference.cards:
        _announce(each, outcome)
    return after


def _announce(settings: CardSettings, outcome: Outcome) -> None:
    for change in settings.changes:
        outcome.changed(change)
    if settings.writes:
        before = (f"{each.name}: {each.setting.next_boot if each.setting else 'hidden'}" for each in settings.writes)
        after = (f"{each.name}: {each.value}" for each in settings.writes)
        outcome.diff(f"settings of {settings.card.pci} for its next boot", "\n".join(before), "\n".join(after))


class _Writer:
    """Stores the settings of all cards of the host, or none. mstconfig's set is not atomic, so each is read back."""

    def __init__(self, view: View, lock: int, outcome: Outcome) -> None:
        self.view, self.lock, self.outcome = view, lock, outcome
        self.first = view.facts.cards

    def reach(self, comparer: Callable[[View], Difference]) -> Difference:
        """Writes until nothing differs. Raises Refusal."""
        errors: Dict[str, str] = {}
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            difference = comparer(self.view)
            if difference.findings:
                raise Refusal(difference.findings[0])
            due = [each for each in difference.cards if each.writes]
            if not due:
                break
            for each in due:
                if each.card.pci in errors or not rounds_left or not _writable_now(each.writes):
                    raise Refusal(_not_stored(each, errors.get(each.card.pci)))
            errors = self._write(due)
            self.view = look(CARD_SETTINGS)
        return difference

    def roll_back(self, failure: Finding, before: Difference) -> Finding:
        """Gives the failure, with what has become of the settings."""
        try:
            self.reach(self._undoing)
        except Refusal as refusal:
            for each in before.cards:
                _announce(each, self.outcome)
            return failure._replace(
                seen=f"{failure.seen}. The old values could not be put back: {refusal.finding.seen}"
            )
        for card, state in self.view.flashable():
            if state.journal.undo:
                journal.save(card.pci, state.journal._replace(undo={}))
        return failure._replace(seen=f"{failure.seen}. All of the host's settings are as they were")

    def commit(self, difference: Difference) -> None:
        """Records the settings as Linkup's own, which allows a reset to load them."""
        boot_id = self.view.system.boot_id
        for each in difference.cards:
            pci, record = each.card.pci, each.state.journal
            written = {}
            for name, _, setting in each.wanted:
                if setting and (name in record.undo or name in {adopted.name for adopted in each.adopted}):
                    stored, earlier = number_in(setting.next_boot) or 0, record.settings.get(name)
                    unknown = (
                        earlier.before if earlier and earlier.boot_id == boot_id else record.undo.get(name, stored)
                    )
                    running = number_in(setting.current)
                    written[name] = Written(stored, unknown if running is None else running, boot_id)
            if written or record.undo:
                keys = [staged_setting(name, str(new.value)).key for name, new in written.items()]
                record = journal.staging(record, links_of(self.view.ports, pci), keys)
                switched = record.switched_mode or any(map(link_type_connector, written))
                journal.save(
                    pci, record._replace(settings={**record.settings, **written}, undo={}, switched_mode=switched)
                )

    def _write(self, due: Sequence[CardSettings]) -> Dict[str, str]:
        """Gives the error text for a card where the tool failed. No further card is written after that."""
        for each in due:
            pci, writes = each.card.pci, _writable_now(each.writes)
            found = ((name, self.first[pci].setting(name) or setting) for name, _, setting in writes)
            earlier = {name: number_in(setting.next_boot) or 0 for name, setting in found if setting}
            journal.save(pci, each.state.journal._replace(undo={**earlier, **each.state.journal.undo}))
            output = tool.store(each.card, writes, self.lock)
            if output and not output.ok:
                return {pci: last_error(output)}
            if output and "power cycle" in output.stdout:
                seen, fix = "mstconfig says that only a power cycle loads the new settings", "power-cycle the host"
                finding = Finding("power-cycle-needed", pci, seen, "the new settings running", fix, INFO)
                self.outcome.findings += [finding] * (finding not in self.outcome.findings)
        return {}

    def _undoing(self, view: View) -> Difference:
        """Compares all settings with how this run found them, since a refused write can damage others of its record."""
        difference = Difference([], [])
        for card, state in view.flashable():
            first = self.first.get(card.pci, state)
            found = ((name, first.setting(name)) for name in state.setting_names)
            numbers = {**{name: number_in(each.next_boot) for name, each in found if each}, **state.journal.undo}
            undo = [Wanted(name, Value(number), state.setting(name)) for name, number in numbers.items()]
            # A setting that is hidden again was put back before its gate.
            gates = {each.name for each in undo if not each.is_stored}
            due = [each for each in undo if each.setting or gate_name(each.name) in gates]
            difference.cards.append(CardSettings(card, state, undo if state.defaults is None else due, set()))
        return difference


def _writable_now(writes: Sequence[Wanted]) -> List[Wanted]:
    """A hidden setting waits for its gate to open. A gate closes only after the settings behind it are stored."""
    visible = [each for each in writes if each.setting]
    gates = {gate_name(each.name) for each in visible}
    return [each for each in visible if each.name not in gates]


def _not_stored(settings: CardSettings, error: Optional[str]) -> Finding:
    pci, listed = settings.card.pci, ", ".join(f"{each.name}={each.value}" for each in settings.writes)
    seen = f"the card did not store {listed}" + (f"; mstconfig says: {error}" if error else "")
    fix = f"correct the values in rdma_card_settings, or fix the error in {journal.path_of(pci, 'set.log')} on the host"
    return Finding("card-setting-failed", pci, seen, listed, fix)
