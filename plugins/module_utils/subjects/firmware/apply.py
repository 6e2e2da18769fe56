"""The firmware module's work."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import List, Optional, Sequence

from ...base.commands import Output, find_program
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import flint, tool_errors
from ...devices.cards import Card
from ...devices.flint import is_same_version
from ...maintenance import journal
from ...maintenance.cards import FIRMWARE, CardState
from ...maintenance.damage import damage
from ...maintenance.host import View, look, sole_access
from ...maintenance.staged import PSID, VERSION, pending_on, psid_of, running_version
from .api import BurnResult, CardFirmware
from .burning import back_up, burn_card
from .compare import Burn, Policy, compare, not_failsafe, once_per_flash
from .images import Image, InvalidImage, catalogue, files_at, read_file


def converge(paths: Sequence[str], policy: Policy, addresses: Optional[List[str]], outcome: Outcome) -> None:
    with tempfile.TemporaryDirectory(prefix="linkup-") as scratch, sole_access(outcome.check_mode) as lock:
        images = _read_images(paths, scratch)
        view = look(FIRMWARE)
        burns = []
        for card, state in view.flashable(addresses):
            try:
                burns.append(compare(card, state, images, policy))
            except Refusal as refusal:
                outcome.findings.append(refusal.finding)
        view = _burn_all(once_per_flash([burn for burn in burns if burn], view.facts), policy, view, lock, outcome)
    outcome.returns(BurnResult([_summary(card, state) for card, state in view.flashable(addresses)]))


def _read_images(paths: Sequence[str], scratch: str) -> List[Image]:
    if find_program(*flint.PROGRAMS) is None:
        raise Refusal(tool_errors.missing("mstflint", WHOLE_HOST))
    try:
        return catalogue(image for path in paths for file in files_at(path) for image in read_file(file, file, scratch))
    except InvalidImage as error:
        wanted = "images that verify"
        raise Refusal(Finding("firmware-image-invalid", WHOLE_HOST, error.problem, wanted, error.fix)) from None


def _burn_all(burns: List[Burn], policy: Policy, view: View, lock: int, outcome: Outcome) -> View:
    paths = {}
    if burns and not outcome.check_mode:
        with ThreadPoolExecutor(len(burns)) as pool:
            backups = list(pool.map(lambda burn: back_up(burn, policy, lock), burns))
        outcome.findings += [backup.failure for backup in backups if backup.failure]
        paths = {burn.pci: each.path for burn, each in zip(burns, backups) if policy.without_backup or not each.failure}
        burns = [burn for burn in burns if burn.pci in paths]
    for burn in burns:
        burn.announce(outcome)
    if not paths:
        return view
    with ThreadPoolExecutor(len(burns)) as pool:
        outputs = list(pool.map(lambda burn: burn_card(burn, paths[burn.pci], policy, view, lock), burns))
    after = look(FIRMWARE)
    cards = {card.pci: card for card in view.cards}
    for burn, output in zip(burns, outputs):
        failure = _failure(burn, output, cards[burn.pci], after.facts.cards.get(burn.pci, CardState()))
        if failure:
            outcome.findings.append(failure)
    return after


def _failure(burn: Burn, output: Output, card: Card, state: CardState) -> Optional[Finding]:
    """Checks a burn by the flash, not the exit status. An image that reads back is whole: its signature comes last."""
    harm, flash = damage(card, state), state.flash
    if harm or (flash and flash.psid == burn.image.psid and is_same_version(flash.version, burn.image.version)):
        return harm
    error = tool_errors.read_tool_error(output)
    if error.kind == tool_errors.NOT_FAILSAFE:
        return not_failsafe(card.pci, "mstflint cannot burn this image over the card's in a failsafe way")
    if error.kind in (tool_errors.LOCKED, tool_errors.LOCKDOWN):
        return tool_errors.as_finding(error, card, "mstflint")
    holds = f"holds {flash.version}" if flash else "cannot be read"
    seen = f"the flash {holds} after the burn, which ended with: {error.text}"
    fix = f"fix the error in {journal.path_of(card.pci, 'burn.log')} on the host, and run again"
    return Finding("firmware-burn-failed", card.pci, seen, f"{burn.image.version} on flash", fix)


def _summary(card: Card, state: CardState) -> CardFirmware:
    version, pending = state.flash.version if state.flash else None, pending_on(card, state, ()).of_kind(VERSION, PSID)
    return CardFirmware(card.pci, psid_of(card, state), version, running_version(card, state), bool(pending))
