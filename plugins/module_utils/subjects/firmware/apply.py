"""The firmware module's work."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional, Sequence

from ...base.commands import Output, find_program
from ...base.finding import WHOLE_HOST, Finding, InvalidValue, Refusal
from ...base.outcome import Outcome
from ...devices import flint
from ...devices import tool_errors as troubles
from ...devices.cards import Card
from ...maintenance import journal
from ...maintenance.host import View, look, sole_access
from ..activation.compare import pending_on
from .burning import back_up, burn_card
from .compare import Burn, Policy, compare, damage, is_same, not_failsafe, once_per_flash, psid_of, running_version
from .facts import FIRMWARE, CardState
from .images import Image, catalogue, files_at, read_file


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
        view = _burn_all(once_per_flash([burn for burn in burns if burn], view.firmware), policy, view, lock, outcome)
    outcome.values["cards"] = [_summary(card, state) for card, state in view.flashable(addresses)]


def _read_images(paths: Sequence[str], scratch: str) -> List[Image]:
    if find_program(*flint.PROGRAMS) is None:
        raise Refusal(troubles.missing("mstflint", WHOLE_HOST))
    try:
        return catalogue(image for path in paths for file in files_at(path) for image in read_file(file, file, scratch))
    except InvalidValue as error:
        seen, _, fix = str(error).rpartition("; ")
        raise Refusal(Finding("firmware-image-invalid", WHOLE_HOST, seen, "images that verify", fix)) from None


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
        failure = _failure(burn, output, cards[burn.pci], after.firmware.cards.get(burn.pci, CardState()))
        if failure:
            outcome.findings.append(failure)
    return after


def _failure(burn: Burn, output: Output, card: Card, state: CardState) -> Optional[Finding]:
    """The flash decides, not the exit status: an image's signature is written last, so one that reads back is whole."""
    harm, flash = damage(card, state), state.flash
    if harm or (flash and flash.psid == burn.image.psid and is_same(flash.version, burn.image.version)):
        return harm
    trouble = troubles.read_trouble(output)
    if trouble.kind == troubles.NOT_FAILSAFE:
        return not_failsafe(card.pci, "mstflint cannot burn this image over the card's in a failsafe way")
    if trouble.kind in (troubles.LOCKED, troubles.LOCKDOWN):
        return troubles.as_finding(trouble, card, "mstflint")
    holds = f"holds {flash.version}" if flash else "cannot be read"
    seen = f"the flash {holds} after the burn, which ended with: {trouble.said}"
    fix = f"mend what {journal.path_of(card.pci, 'burn.log')} on the host names, and run again"
    return Finding("firmware-burn-failed", card.pci, seen, f"{burn.image.version} on flash", fix)


def _summary(card: Card, state: CardState) -> Dict[str, Any]:
    flash, running = state.flash, running_version(card, state)
    return {
        "pci": card.pci,
        "psid": psid_of(card, state),
        "version": flash.version if flash else None,
        "running": running,
        "pending": bool(pending_on(card, state, ()).firmware),
    }
