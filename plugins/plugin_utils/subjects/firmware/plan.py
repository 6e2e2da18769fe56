"""Finds the firmware that is to be burned, or is burned and waits for a reset."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import Refusal
from ....module_utils.base.operations import Upload
from ....module_utils.base.outcome import Outcome
from ....module_utils.devices.cards import Card
from ....module_utils.devices.flint import is_same_version
from ....module_utils.devices.tool_errors import LOCKED
from ....module_utils.maintenance.cards import CARD_FACTS, CardState
from ....module_utils.maintenance.modes import in_mode
from ....module_utils.maintenance.staged import PSID, VERSION, Staged, pending_on, running_version
from ....module_utils.subjects.firmware.api import BURN, BurnArgs
from ....module_utils.subjects.firmware.compare import Burn, compare, once_per_flash, wanted_image
from ....module_utils.subjects.firmware.images import Image, catalogue
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan, Step
from ...core.text import name_some
from .api import cards_of, has_its_links, once_readable
from .canary import firmware_key, way_back
from .checks import images_of
from .variables import FirmwareSettings


class _Wanted(NamedTuple):
    """A card whose flash holds its `image`, or gets it by the `burn`."""

    card: Card
    state: CardState
    image: Image
    burn: Burn | None


def pending(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    for host in cluster.working() if cluster.goal == "provision" else ():
        settings = FirmwareSettings.of(host.settings)
        if not settings.firmware_images:
            continue
        if plan.has_work("drivers", host.name) and _has_unread_card(host):
            plan.note(host.name, _outlook(host, settings))
            continue
        cards = list(_compare_cards(host, settings, plan))
        burns = once_per_flash([each.burn for each in cards if each.burn], CARD_FACTS.of(host.survey))
        steps = [_burning(burns, settings)] if burns else []
        yield from filter(None, (_pending_on(host, wanted, steps if wanted.burn else []) for wanted in cards))


def fixes(forecast: Forecast) -> Iterator[Fix]:
    for name in forecast.cluster.hosts:
        for args in forecast.plan.planned(name, BURN):
            yield Fix(name, {"firmware-not-booting", "firmware-burn-failed"}, on=args.cards)


def _compare_cards(host: Host, settings: FirmwareSettings, plan: Plan) -> Iterator[_Wanted]:
    images, policy = images_of(settings), settings.firmware_policy
    for card, state in cards_of(host):
        known = state
        if state.burning and state.journal.burn and state.flash_error and state.flash_error.kind == LOCKED:
            # A burn from a run that was cut off is under way. The module waits for it, then looks for itself.
            known = state._replace(flash=state.journal.burn.before, flash_error=None)
        try:
            burn = compare(card, known, images, policy)
            yield _Wanted(card, state, wanted_image(card, known, images, policy), burn)
        except Refusal as refusal:
            plan.refuse(host.name, refusal.finding)


def _pending_on(host: Host, wanted: _Wanted, steps: Sequence[Step]) -> PendingChange | None:
    card, state, image, burn = wanted
    if burn is None:
        loads = pending_on(card, state, host.survey.ports).of_kind(VERSION, PSID)
    elif burn.changes_psid or not is_same_version(running_version(card, state), image.version):
        loads = [Staged(VERSION, image.version)]
    else:
        # The burn only takes back an image that never ran.
        return PendingChange(host.name, card.pci, steps=steps)
    if not loads:
        return None
    earlier = state.journal.burn
    before = burn.flash if burn else earlier.before if earlier else state.flash
    # A card without a link is a poor canary, unless a new port mode may give it one.
    gets_mode = any(not in_mode(port, mode) for port, mode, _ in host.ports_with_modes)
    return PendingChange(
        host.name,
        card.pci,
        keys={firmware_key(image.psid, image.version): way_back(before, image.psid) if before else ""},
        steps=steps,
        needs=Needs.RESET,
        loads=[each.key for each in loads],
        begun=burn is None or (earlier is not None and is_same_version(earlier.version, image.version)),
        rank=int(not gets_mode and not has_its_links(host, card.pci)),
    )


def _burning(burns: Sequence[Burn], settings: FirmwareSettings) -> Step:
    """Has its diffs, so that check mode need not send the images to the host."""
    predicted = Outcome(check_mode=True)
    for burn in burns:
        burn.announce(predicted)
    args = BurnArgs(
        images=[Upload(path) for path in sorted({burn.image.path for burn in burns})],
        cards=[burn.pci for burn in burns],
        versions={burn.image.psid: burn.image.version for burn in burns},
        psid_change={str(burn.flash.psid): burn.image.psid for burn in burns if burn.changes_psid},
        downgrade=settings.firmware_downgrade,
        non_failsafe=settings.firmware_non_failsafe,
        without_backup=settings.firmware_without_backup,
    )
    return Step(BURN, args, predicted.changes, diffs=predicted.diffs)


def _has_unread_card(host: Host) -> bool:
    return any(
        not card.devices or (state.flash is None and state.flash_error is None) for card, state in cards_of(host)
    )


def _outlook(host: Host, settings: FirmwareSettings) -> str:
    newest = {image.psid: image.version for image in catalogue(images_of(settings))} | settings.firmware_versions
    wanted = name_some([f"{version} on {psid}" for psid, version in newest.items()])
    return once_readable(host, f"burn firmware where it is not {wanted}")
