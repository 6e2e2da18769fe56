"""Rules about what is on a card's flash, what runs, and each port's mode."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, Finding, Refusal
from ....module_utils.base.identifiers import LINK_LAYERS
from ....module_utils.devices.cards import Card
from ....module_utils.devices.flint import is_same_version
from ....module_utils.maintenance.cards import CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.links import lost_link
from ....module_utils.maintenance.modes import in_mode
from ....module_utils.maintenance.staged import (
    failed_methods,
    has_reset,
    pending_on,
    psid_of,
    running_version,
    still_pending,
)
from ....module_utils.subjects.firmware import compare as firmware
from ...core.cluster import Host
from .checks import images_of
from .work import flashable, mode_difference

_PROVISION = "run linkup.rdma.provision"


def damaged_flash(host: Host) -> Iterator[Finding]:
    yield from filter(None, (damage(card, state) for card, state in flashable(host.survey)))


def staged_changes(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for card, state in flashable(survey):
        pending = pending_on(card, state, survey.ports)
        if pending.changes:
            finding = still_pending(pending, failed_methods(pending, state, survey.system.boot_id), has_reset(card))
            # Old firmware still carries traffic; a port in the wrong mode does not.
            stored = {each.connector: each.next_boot for each in state.link_types or ()}
            awaited = any(
                port.card == card.pci and not in_mode(port, mode) and stored.get(port.connector) == mode
                for port, mode, _ in host.ports_with_modes
            )
            yield finding._replace(severity=ERROR) if awaited else finding
        elif state.journal.unsettled and (lost := lost_link(survey.ports, card.pci, state.journal.links)):
            yield lost


def wrong_firmware(host: Host) -> Iterator[Finding]:
    for card, state in flashable(host.survey) if host.settings.firmware_images else ():
        if psid_of(card, state):
            yield from _wrong_firmware(host, card, state)


def _wrong_firmware(host: Host, card: Card, state: CardState) -> Iterator[Finding]:
    images, policy = images_of(host.settings), host.settings.firmware_policy
    try:
        image = firmware.wanted_image(card, state, images, policy)
        if state.flash or state.flash_error:
            firmware.compare(card, state, images, policy)
    except Refusal as refusal:
        yield refusal.finding
        return
    held = state.flash.version if state.flash else running_version(card, state)
    psid = psid_of(card, state)
    if held and not (is_same_version(held, image.version) and psid == image.psid):
        seen, wanted = f"the card has {held} ({psid})", f"{image.version} ({image.psid})"
        yield Finding("firmware-outdated", card.pci, seen, wanted, _PROVISION, WARNING)


def wrong_modes(host: Host) -> Iterator[Finding]:
    difference = mode_difference(host)
    # Where the tool was not asked, as in a sosreport, nothing says that it is missing.
    yield from (finding for finding in difference.findings if finding.code != "fw-tool-missing")
    switching = {change.card.pci for change in difference.changes if change.by_driver}
    kept_for_boot = difference.file is None and not difference.findings
    stored = {change.card.pci: change for change in difference.changes if not change.by_driver}
    for port, mode, _ in host.ports_with_modes:
        wanted = LINK_LAYERS.get(mode or "", "")
        if not in_mode(port, mode) and port.card in switching and kept_for_boot:
            seen = f"{mode} on port {port.connector}: written for the next boot, not running"
            fix = "reboot the host, or set rdma_activation: reset"
            yield Finding("firmware-pending-reset", port.card or port.name, seen, wanted, fix)
        elif not in_mode(port, mode):
            yield Finding("port-mode-mismatch", port.name, f"the port is in {port.link_layer} mode", wanted, _PROVISION)
        elif port.card in stored and (change := stored[port.card]).before.get(port.connector, mode) != mode:
            seen = f"the port is set to be {change.before[port.connector]} after the next boot"
            yield Finding("port-mode-not-persistent", port.card, seen, wanted, _PROVISION, WARNING)
