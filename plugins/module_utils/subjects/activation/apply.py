"""The activate module's work."""

import time
from typing import Dict, List, Optional, Sequence

from ...base.finding import Finding, InvalidValue, Refusal
from ...base.operations import Change
from ...base.outcome import Outcome
from ...devices import tool_errors
from ...devices.flint import last_error
from ...maintenance import drain, journal
from ...maintenance.cards import CARD_SETTINGS, FIRMWARE
from ...maintenance.damage import damage
from ...maintenance.foreign import foreign_firmware
from ...maintenance.guards import Care, clear_the_way, connection_refusal
from ...maintenance.host import look, sole_access
from ...maintenance.journal import Attempt, Journal
from ...maintenance.links import await_links, links_of
from ...maintenance.policies import MANUAL, REBOOT, RESET
from ...maintenance.reboots import clear_for_reboot, refuse_foreign
from ...maintenance.reset import Commands, choose_command, obstacle, reset, reset_commands, returns_early
from ...maintenance.sharing import described_refusal, shared_refusal
from ...maintenance.stack_record import require_finished_change
from ...maintenance.staged import Pending, choose_method, discarded, failed_methods, has_reset, is_loaded, pending_on
from ...maintenance.subnet_managers import opensm_restarted
from ...maintenance.vfs import vfs_removed
from .api import ActivateResult, PendingCard, loading, rebooting_for


def converge(allowed: str, addresses: Optional[List[str]], reason: Optional[str], care: Care, outcome: Outcome) -> None:
    if reason and allowed != REBOOT:
        raise InvalidValue("reason: asks for a reboot; set activation: reboot as well")
    outcome.returns(ActivateResult())
    with sole_access(outcome.check_mode) as lock:
        reboots = False
        if reason or addresses != []:
            activation = _Activation(allowed, addresses, care, lock, outcome)
            try:
                activation.run(reason)
            finally:
                outcome.returns(ActivateResult(activation.pending, activation.reboot_required))
            reboots = activation.reboot_required
        if not outcome.errors and not reboots:
            drain.resume(care.resume, outcome)


class _Activation:
    """A reboot is only prepared here. The action plugin carries it out, then runs the module again to read back."""

    def __init__(self, allowed: str, addresses: Optional[List[str]], care: Care, lock: int, outcome: Outcome) -> None:
        self.allowed, self.addresses, self.care, self.lock, self.outcome = allowed, addresses, care, lock, outcome
        self.view = look(FIRMWARE, CARD_SETTINGS)
        self.pending: List[PendingCard] = []
        self.was_reset = self.reboot_required = False

    def run(self, reboot_reason: Optional[str]) -> None:
        if reboot_reason:
            self._reboot_for(reboot_reason)
            return
        self._refuse_unknown()
        # The second round is for what a reset did not load: that gets a reboot, or a finding.
        self._load()
        if self.was_reset and not self.reboot_required:
            self._load()
        if not (self.outcome.check_mode or self.outcome.errors or self.reboot_required):
            self._verify()

    def _reboot_for(self, reason: str) -> None:
        """The reboot also loads what is pending on the cards. Of those that were named, it counts as an attempt."""
        self._clear_for_reboot()
        self.outcome.changed(rebooting_for(reason))
        due = self._pendings() if self.addresses else []
        for card, state in () if self.outcome.check_mode else self.view.flashable():
            # Nobody should wait for the link of a card that had none.
            links = links_of(self.view.ports, card.pci)
            if links and not state.journal.unsettled and all(each.card != card for each in due):
                journal.save(card.pci, state.journal._replace(links=links, attempts=[], unsettled=True))
        self._require_reboot(due)

    def _refuse_unknown(self) -> None:
        for card, state in self.view.flashable(self.addresses):
            harm = damage(card, state)
            if harm:
                raise Refusal(harm)
            foreign = foreign_firmware(pending_on(card, state, self.view.ports))
            if foreign and card.pci in self.care.keep_firmware:
                raise Refusal(foreign)
            # A card whose flash cannot be read may be in the middle of somebody's burn.
            unsupported = state.flash_error and state.flash_error.kind == tool_errors.UNSUPPORTED
            if state.flash is None and not unsupported and self.allowed != MANUAL:
                raise Refusal(tool_errors.as_finding(state.flash_error, card, "mstflint"))

    def _pendings(self) -> List[Pending]:
        cards = self.view.flashable(self.addresses)
        return [each for each in (pending_on(*card, self.view.ports) for card in cards) if each.values]

    def _load(self) -> None:
        pendings = self._pendings()
        self.pending = [PendingCard(each.card.pci, each.changes) for each in pendings]
        offered: Dict[str, Commands] = {}
        methods, waiting = {}, []
        for pending in pendings:
            pci = pending.card.pci
            failed = failed_methods(pending, self.view.facts.cards[pci], self.view.system.boot_id)
            can_reset = has_reset(pending.card)
            if can_reset and self.allowed != MANUAL and not failed:
                offered[pci] = reset_commands(pci, self.view.facts.locked_down)
                can_reset = bool(offered[pci])
            try:
                methods[pci] = choose_method(pending, self.allowed, failed, can_reset)
            except Refusal as refusal:
                waiting.append(refusal.finding)
        self.outcome.findings += [finding for finding in waiting if finding not in self.outcome.findings]
        due = [pending for pending in pendings if pending.card.pci in methods]
        if not due:
            return
        refused = None if REBOOT in methods.values() else self._reset_refusal(due, offered)
        if REBOOT in methods.values() or (refused and self.allowed == REBOOT):
            self._prepare_reboot(due)
            return
        if refused:
            raise Refusal(refused)
        self._reset(due, offered)

    def _reset_refusal(self, due: Sequence[Pending], offered: Dict[str, Commands]) -> Optional[Finding]:
        """What rules out a reset, but not a reboot."""
        cards = [pending.card for pending in due]
        shared = (refusal(card, self.care.sharing) for card in cards for refusal in (shared_refusal, described_refusal))
        refused = next(filter(None, shared), None) or connection_refusal(self.view.with_other_halves(cards))
        # A drain may remove an obstacle.
        return refused or (None if self.care.drain else self._obstacle(due, offered))

    def _obstacle(self, due: Sequence[Pending], offered: Dict[str, Commands]) -> Optional[Finding]:
        found = (
            obstacle(half, offered[pending.card.pci])
            for pending in due
            for half in self.view.with_other_halves([pending.card])
        )
        return next(filter(None, found), None)

    def _reset(self, due: Sequence[Pending], offered: Dict[str, Commands]) -> None:
        self._require_whole_stack()
        going_down = self.view.with_other_halves([pending.card for pending in due])
        refuse_foreign(going_down, self.view, self.care)
        clear_the_way(going_down, self.view, self.care, self.outcome)
        left = self._obstacle(due, offered) if self.care.drain and not self.outcome.check_mode else None
        if left and self.allowed == REBOOT:
            self._prepare_reboot(due)
            return
        if left:
            drain.resume(self.care.resume, self.outcome)
            raise Refusal(left)
        commands = {pending.card.pci: choose_command(pending.card.pci, offered[pending.card.pci]) for pending in due}
        addresses = {card.pci for card in going_down}
        ports = [port for port in self.view.ports if port.card in addresses]
        with vfs_removed(going_down, self.outcome), opensm_restarted(ports, self.outcome):
            completed = self._reset_each(due, commands)
            still_going = completed and any(map(returns_early, commands.values()))
            if not self.outcome.check_mode:
                self._read_back(due, self.care.wait if still_going else 0)
        if not completed:
            self._prepare_reboot(due)

    def _read_back(self, due: Sequence[Pending], seconds: float) -> None:
        """Reads the cards again. mstfwreset can exit with 0 when it has done nothing, or nothing yet."""
        self.was_reset = True
        topics = {value.topic for pending in due for value in pending.values}
        deadline, addresses = time.monotonic() + seconds, [pending.card.pci for pending in due]
        while True:
            self.view = look(*topics)
            back = {card.pci for card, state in self.view.flashable() if is_loaded(card, state, self.view.ports)}
            if back.issuperset(addresses) or time.monotonic() >= deadline:
                return
            time.sleep(1)

    def _reset_each(self, due: Sequence[Pending], commands: Dict[str, List[str]]) -> bool:
        """False if a reset failed and a reboot may take over, as it must in a virtual machine or under Secure Boot."""
        done = set()
        for pending in due:
            self._announce(loading(RESET, pending), pending)
            if self.outcome.check_mode:
                continue
            pci, record = pending.card.pci, self._note_links(pending.card.pci)
            output = None if self.view.facts.flash_key(pci) in done else reset(pci, commands[pci], self.lock)
            if output and not output.ok and self.allowed == REBOOT:
                self._note_attempt(pending, record, RESET)
                return False
            if output and not output.ok:
                fix = f"fix the error in {journal.path_of(pci, 'reset.log')} on the host, or reboot it"
                raise Refusal(Finding("reset-failed", pci, last_error(output), f"{pending} running", fix))
            done.add(self.view.facts.flash_key(pci))
            self._note_attempt(pending, record, RESET)
        return True

    def _require_whole_stack(self) -> None:
        # In check mode, an earlier step that would finish the change has not.
        if not self.outcome.check_mode:
            require_finished_change()

    def _clear_for_reboot(self) -> None:
        self._require_whole_stack()
        # The view may be of only what a reset was to load, and a reboot loads every card's flash.
        if self.was_reset:
            self.view = look(FIRMWARE, CARD_SETTINGS)
        clear_for_reboot(self.view, self.care, self.outcome)

    def _prepare_reboot(self, due: Sequence[Pending]) -> None:
        self._clear_for_reboot()
        self._require_reboot(due)

    def _require_reboot(self, due: Sequence[Pending]) -> None:
        """Comes last, so that a host whose journal cannot be written is not rebooted."""
        for pending in due:
            self._announce(loading(REBOOT, pending), pending)
            if not self.outcome.check_mode:
                self._note_attempt(pending, self._note_links(pending.card.pci), REBOOT)
        self.reboot_required = True

    def _announce(self, change: Change, pending: Pending) -> None:
        self.outcome.changed(change)
        self.outcome.diff(f"pending on {pending.card.pci}", "\n".join(pending.changes), None)

    def _note_links(self, pci: str) -> Journal:
        """The links as they are now, unless an earlier attempt has already disturbed them."""
        record = self.view.facts.cards[pci].journal
        if not record.unsettled:
            record = record._replace(links=links_of(self.view.ports, pci), unsettled=True)
            journal.save(pci, record)
        return record

    def _note_attempt(self, pending: Pending, record: Journal, method: str) -> None:
        earlier = [attempt for attempt in record.attempts if attempt.method != method]
        attempt = Attempt(method, self.view.system.boot_id, pending.changes)
        journal.save(pending.card.pci, record._replace(attempts=[*earlier, attempt]))

    def _verify(self) -> None:
        """Waits for the links of each card that was restarted, by this run or by one that was cut off."""
        cards = self.view.flashable(self.addresses)
        waiting = {each.pci for each in self.pending}
        restarted = [(card, state) for card, state in cards if state.journal.unsettled and card.pci not in waiting]
        if not restarted:
            return
        links = {card.pci: state.journal.links for card, state in restarted}
        lost = await_links(links, self.care.ports, self.care.wait)
        self.outcome.findings += lost
        for card, state in restarted:
            record, failure = state.journal, discarded(card, state, self.view.ports)
            if failure:
                self.outcome.findings.append(failure)
            else:
                record = record._replace(attempts=[])
            if all(finding.subject != card.pci for finding in lost):
                record = record._replace(links=[], unsettled=False)
            journal.save(card.pci, record)
