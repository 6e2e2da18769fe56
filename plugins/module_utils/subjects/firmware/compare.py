"""Decides what, if anything, is burned to a card. mstflint's own questions are no guard: -y answers them all."""

from typing import Dict, Hashable, List, NamedTuple, Optional, Sequence

from ...base.finding import ERROR, WARNING, Finding, Refusal
from ...base.hardware import RECOVERY
from ...base.identifiers import parse_version
from ...base.outcome import Outcome
from ...devices import tool_errors as troubles
from ...devices.cards import Card
from ...devices.flint import Flash, version_in
from ...maintenance import journal
from .facts import CardState, Facts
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
        return is_older(self.image.version, self.flash.version)

    def announce(self, outcome: Outcome) -> None:
        outcome.changed(str(self))
        before, after = (f"PSID {side.psid}\nversion {side.version}" for side in (self.flash, self.image))
        outcome.diff(f"flash of {self.pci}", before, after)

    def __str__(self) -> str:
        psid = f"{self.flash.psid} -> {self.image.psid}" if self.changes_psid else self.image.psid
        risks = ", a downgrade" * self.is_downgrade + ", not failsafe" * (not self.image.failsafe)
        risks += ", with no backup, which secure firmware does not allow" * self.flash.secure
        return f"burn {self.pci} ({psid}): {self.flash.version} -> {self.image.version}{risks}"


def is_older(version: Optional[str], than: Optional[str]) -> bool:
    return version is not None and than is not None and parse_version(version) < parse_version(than)


def is_same(version: Optional[str], other: Optional[str]) -> bool:
    return version is not None and other is not None and parse_version(version) == parse_version(other)


def running_version(card: Card, state: CardState) -> Optional[str]:
    """The driver is asked too, since old tools and old firmware do not tell what runs."""
    flash = state.flash
    return (flash and flash.running) or version_in(card.firmware) or (flash.version if flash else None)


def psid_of(card: Card, state: CardState) -> Optional[str]:
    return (state.flash and state.flash.psid) or (card.psid and card.psid.upper())


def compare(card: Card, state: CardState, images: Sequence[Image], policy: Policy) -> Optional[Burn]:
    """None if the flash holds the wanted image, whether or not it runs yet. Raises Refusal."""
    harm = damage(card, state)
    if harm:
        raise Refusal(harm)
    image = wanted_image(card, state, images, policy)
    flash, running = state.flash, running_version(card, state)
    if flash is None:
        if psid_of(card, state) == image.psid and is_same(running, image.version):
            return None
        raise Refusal(troubles.as_finding(state.flash_trouble, card, "mstflint"))
    if flash.version is None or flash.psid is None:
        trouble = troubles.Trouble(troubles.OTHER, "the flash names no version or no PSID")
        raise Refusal(troubles.as_finding(trouble, card, "mstflint"))
    if flash.psid == image.psid and is_same(flash.version, image.version):
        return None
    newer = next((version for version in (flash.version, running) if is_older(image.version, version)), None)
    if newer and not policy.downgrade:
        seen = f"the card has {newer}, which is newer than {image.version}; it was left alone"
        fix = f"add the image of {newer}, or set rdma_firmware_downgrade: allow"
        # A replacement card is often newer than the directory. That breaks no promise unless a version is pinned.
        severity = ERROR if image.psid in policy.versions else WARNING
        raise Refusal(Finding("firmware-downgrade-refused", card.pci, seen, image.version, fix, severity))
    if not image.failsafe and not policy.non_failsafe:
        raise Refusal(not_failsafe(card.pci, f"{image.name} is not a failsafe image"))
    return Burn(card.pci, flash, image, card.psid and card.psid.upper())


def once_per_flash(burns: Sequence[Burn], facts: Facts) -> List[Burn]:
    first: Dict[Hashable, Burn] = {}
    for burn in burns:
        first.setdefault(facts.flash_key(burn.pci), burn)
    return list(first.values())


def wanted_image(card: Card, state: CardState, images: Sequence[Image], policy: Policy) -> Image:
    """The newest image of the card's PSID, or the version pinned for it. Raises Refusal."""
    own = psid_of(card, state)
    if own is None:
        raise Refusal(troubles.as_finding(state.flash_trouble, card, "mstflint"))
    psid = policy.psid_change.get(own, own)
    pinned = policy.versions.get(psid)
    fitting = [image for image in images if image.psid == psid and (not pinned or is_same(image.version, pinned))]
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
    fix = "see to steady power, then set rdma_firmware_non_failsafe: allow"
    return Finding("firmware-not-failsafe", pci, seen, "a failsafe burn", fix)


def damage(card: Card, state: CardState) -> Optional[Finding]:
    """What is wrong with a card that must be neither burned nor restarted until a person has seen to it."""
    if state.journal_unreadable:
        return journal.unreadable(card.pci)
    flash, burn = state.flash, state.journal.burn
    identity = "the GUIDs and MACs from its label"
    if burn:
        identity = f"its GUIDs ({' '.join(burn.before.guids)}) and MACs ({' '.join(burn.before.macs)})"
        identity += f"; its old flash is in {burn.backup}" if burn.backup else ""
    wanted = "firmware that boots"
    if card.kind == RECOVERY:
        fix = f"burn it by hand with mstflint --nofs, then power-cycle the host. Give it {identity}"
        return Finding("firmware-not-booting", card.pci, f"the {card.model} is in flash recovery mode", wanted, fix)
    if state.flash_trouble and state.flash_trouble.kind == troubles.NO_IMAGE:
        seen = "the flash holds no valid image" + (f" since the burn of {burn.started}" if burn else "")
        fix = f"do not reboot: burn it by hand with mstflint --nofs. Give it {identity}"
        return Finding("firmware-not-booting", card.pci, seen, wanted, fix)
    # Once the new firmware runs, other GUIDs mean another card in the slot.
    if flash and burn and is_same(flash.version, burn.version):
        runs = is_same(running_version(card, state), burn.version) and (card.psid or burn.psid).upper() == burn.psid
        if not runs and burn.before.identity and burn.before.identity != flash.identity:
            had, has = burn.before.guids + burn.before.macs, flash.guids + flash.macs
            seen = f"since the burn, the flash has the GUIDs and MACs {' '.join(has) or 'none'}"
            fix = f"before any reset, use mstflint sg to give it back {identity}"
            return Finding("firmware-identity-changed", card.pci, seen, " ".join(had), fix)
    return None
