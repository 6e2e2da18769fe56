"""Checks what is on each card's flash."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding, Refusal
from ....module_utils.devices.cards import Card
from ....module_utils.devices.flint import is_same_version
from ....module_utils.maintenance.cards import CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.staged import psid_of, running_version
from ....module_utils.subjects.firmware.compare import compare, wanted_image
from ...core.cluster import Host
from .api import cards_of
from .checks import images_of
from .variables import FirmwareSettings


def damaged_flash(host: Host) -> Iterator[Finding]:
    yield from filter(None, (damage(card, state) for card, state in cards_of(host)))


def wrong_firmware(host: Host) -> Iterator[Finding]:
    settings = FirmwareSettings.of(host.settings)
    for card, state in cards_of(host) if settings.firmware_images else ():
        if psid_of(card, state):
            yield from _wrong_firmware(settings, card, state)


def _wrong_firmware(settings: FirmwareSettings, card: Card, state: CardState) -> Iterator[Finding]:
    images, policy = images_of(settings), settings.firmware_policy
    try:
        image = wanted_image(card, state, images, policy)
        if state.flash or state.flash_error:
            compare(card, state, images, policy)
    except Refusal as refusal:
        yield refusal.finding
        return
    version, psid = state.flash.version if state.flash else running_version(card, state), psid_of(card, state)
    if version and not (is_same_version(version, image.version) and psid == image.psid):
        seen, wanted = f"the card has {version} ({psid})", f"{image.version} ({image.psid})"
        yield Finding("firmware-outdated", card.pci, seen, wanted, "run linkup.rdma.provision", WARNING)
