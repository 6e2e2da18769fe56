"""Decides what, if anything, is burned to a card. mstflint's own questions are no guard: -y answers them all."""

from typing import Dict, Hashable, List, NamedTuple, Optional, Sequence

from ...base.finding import ERROR, WARNING, Finding, Refusal
from ...base.identifiers import parse_version
from ...base.operations import Change
from ...base.outcome import Outcome
from ...devices import tool_errors
from ...devices.cards import Card
from ...devices.flint import Flash, is_older_version, is_same_version
from ...maintenance.cards import CardFacts, CardState
from ...maintenance.damage import damage
from ...maintenance.staged import psid_of, running_version
from .api import BURNED
from .images import Image


class Policy(NamedTuple):
    """`versions` pins a version for a PSID, and `psid_change` maps a card's PSID to the one that it may be given."""

    versions: Dict[str, str]
    psid_change: Dict[str, str]
    downgrade: bool = False
    non_failsafe: bool = False
    without_backup: bool = False


class Burn(NamedTuple):
    """`running_psid` differs from the flash's while a cross-flash waits for its reset."""

    pci: str
    flash: Flash
    image: Image
    running_psid: Optional[str] = None

    @property
    def changes_psid(self) -> bool:
        return self.flash.psid != self.image.psid

    @property
    def bypasses_firmware(self) -> bool:
        """The running firmware takes only an image of its own PSID."""
        return self.changes_psid or self.running_psid not in (None, self.image.psid)

    @property
    def is_downgrade(self) -> bool:
        return is_older_version(self.image.version, self.flash.version)

    def announce(self, outcome: Outcome) -> None:
        outcome.changed(Change(BURNED, self.pci, str(self)))
        before, after = (f"PSID {side.psid}\nversion {side.version}" for side in (self.flash, self.image))
        outcome.diff(f"flash of {self.pci}", before, after)

    def __str__(self) -> str:
        psid = f"{self.flash.psid} -> {self.image.psid}" if self.changes_psid else self.image.psid
        risks = ", a downgrade" * self.is_downgrade + ", not failsafe" * (not self.image.failsafe)
        risks += ", with no backup, which secure firmware does not allow" * self.flash.secure
        return f"burn {self.pci} ({psid}): {self.flash.version} -> {self.image.version}{risks}"


def compare(card: Card, state: CardState, images: Sequence[Image], policy: Policy) -> Optional[Burn]:
    """None if the flash holds the wanted image, whether or not it runs yet. Raises Refusal."""
    harm = damage(card, state)
    if harm:
        raise Refusal(harm)
    image = wanted_image(card, state, images, policy)
    flash, running = state.flash, running_version(card, state)
    if flash is None:
        if psid_of(card, state) == image.psid and is_same_version(running, image.version):
            return None
        raise Refusal(tool_errors.as_finding(state.flash_error, card, "mstflint"))
    if flash.version is None or flash.psid is None:
        error = tool_errors.ToolError(tool_errors.OTHER, "the flash names no version or no PSID")
        raise Refusal(tool_errors.as_finding(error, card, "mstflint"))
    if flash.psid == image.psid and is_same_version(flash.version, image.version):
        return None
    newer = next((version for version in (flash.version, running) if is_older_version(image.version, version)), None)
    if newer and not policy.downgrade:
        seen = f"the card has {newer}, which is newer than {image.version}; it was left alone"
        fix = f"add the image of {newer}, or set rdma_firmware_downgrade: allow"
        # A replacement card is often newer than the directory. That breaks no promise unless a version is pinned.
        severity = ERROR if image.psid in policy.versions else WARNING
        raise Refusal(Finding("firmware-downgrade-refused", card.pci, seen, image.version, fix, severity))
    if not image.failsafe and not policy.non_failsafe:
        raise Refusal(not_failsafe(card.pci, f"{image.name} is not a failsafe image"))
    return Burn(card.pci, flash, image, card.psid and card.psid.upper())


def once_per_flash(burns: Sequence[Burn], facts: CardFacts) -> List[Burn]:
    first: Dict[Hashable, Burn] = {}
    for burn in burns:
        first.setdefault(facts.flash_key(burn.pci), burn)
    return list(first.values())


def wanted_image(card: Card, state: CardState, images: Sequence[Image], policy: Policy) -> Image:
    """The newest image of the card's PSID, or the version pinned for it. Raises Refusal."""
    own = psid_of(card, state)
    if own is None:
        raise Refusal(tool_errors.as_finding(state.flash_error, card, "mstflint"))
    psid = policy.psid_change.get(own, own)
    pinned = policy.versions.get(psid)
    fitting = [
        image for image in images if image.psid == psid and (not pinned or is_same_version(image.version, pinned))
    ]
    if fitting:
        return max(fitting, key=lambda image: parse_version(image.version))

    wanted = f"an image for {psid}" + (f" of version {pinned}" if pinned else "")
    fix = f"add {wanted} to rdma_firmware_images; it comes from whoever sold the card"
    if pinned or psid != own:
        raise Refusal(Finding("firmware-image-missing", card.pci, "there is no such image", wanted, fix))
    # The first number of a version names the chip.
    chip = (running_version(card, state) or "").partition(".")[0]
    siblings = sorted({image.psid for image in images if image.version.partition(".")[0] == chip})
    if siblings:
        seen = f"the {card.model} is {own}, and the images for its chip are for {', '.join(siblings)}"
        raise Refusal(Finding("psid-mismatch", card.pci, f"{seen}; it was left alone", wanted, fix, WARNING))
    seen = f"no image is for the {card.model} ({own}); it was left alone"
    raise Refusal(Finding("firmware-image-missing", card.pci, seen, wanted, fix, WARNING))


def not_failsafe(pci: str, why: str) -> Finding:
    seen = f"{why}, so a power cut during the burn would leave the card unable to boot"
    fix = "make sure that the power is stable, then set rdma_firmware_non_failsafe: allow"
    return Finding("firmware-not-failsafe", pci, seen, "a failsafe burn", fix)
