"""New firmware as a change that a canary proves."""

from collections.abc import Iterator

from ....module_utils.base.identifiers import parse_version
from ....module_utils.devices.flint import Flash
from ....module_utils.maintenance.cards import CardState
from ....module_utils.maintenance.staged import PSID, VERSION, pending_on
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult
from .api import canary_result, cards_of


def firmware_key(psid: str, version: str) -> CanaryKey:
    spelt = "{}.{}.{:04}".format(*parse_version(version))
    return CanaryKey(psid, spelt, f"firmware {spelt}")


def way_back(before: Flash, psid: str) -> str:
    version = before.running or before.version
    cross_flash = f", rdma_firmware_psid_change: {{{psid}: {before.psid}}}" if before.psid != psid else ""
    return (
        f'set rdma_firmware_versions: {{{before.psid}: "{version}"}}{cross_flash} and rdma_firmware_downgrade: allow, '
        "with that image in rdma_firmware_images"
    )


def results(host: Host) -> Iterator[CanaryResult]:
    """For the cards that Linkup has changed, in this run or an earlier one."""
    for card, state in cards_of(host):
        if key := _key_on(state):
            is_staged = bool(pending_on(card, state, host.survey.ports).of_kind(VERSION, PSID))
            doubt = "its flash cannot be read" if state.flash is None else None
            result, burn = canary_result(key, host, card, state, is_staged=is_staged, doubt=doubt), state.journal.burn
            yield result._replace(way_back=way_back(burn.before, burn.psid) if burn else "")


def _key_on(state: CardState) -> CanaryKey | None:
    flash, burn = state.flash, state.journal.burn
    if state.journaled and flash and flash.psid and flash.version:
        return firmware_key(flash.psid, flash.version)
    return firmware_key(burn.psid, burn.version) if burn else None
