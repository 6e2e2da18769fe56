"""What later subjects need to know of the cards and of their firmware work."""

from ....module_utils.base.finding import Refusal
from ....module_utils.devices.cards import Card
from ....module_utils.maintenance.cards import CARD_FACTS, CardState
from ....module_utils.maintenance.damage import damage
from ....module_utils.maintenance.links import is_linked, lost_link
from ....module_utils.maintenance.policies import MANUAL
from ....module_utils.maintenance.staged import failed_methods, pending_on, psid_of
from ....module_utils.subjects.firmware.compare import compare
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult, Health
from .checks import images_of
from .variables import FirmwareSettings as FirmwareSettings


def cards_of(host: Host) -> list[tuple[Card, CardState]]:
    """The cards that the firmware tools may be aimed at."""
    return CARD_FACTS.of(host.survey).flashable(host.survey.cards)


def has_its_links(host: Host, pci: str) -> bool:
    return is_linked([port for port in host.survey.ports if port.card == pci], host.settings.port_requests)


def hardware_of(host: Host, card: Card, state: CardState) -> str:
    """The hardware of a card's canary keys: its PSID after any burn, since its results are read under that one."""
    settings = FirmwareSettings.of(host.settings)
    try:
        burn = settings.firmware_psid_change and compare(card, state, images_of(settings), settings.firmware_policy)
    except Refusal:
        burn = None
    return burn.image.psid if burn else psid_of(card, state) or card.pci


def once_readable(host: Host, work: str) -> str:
    """The plan's note on work that cannot be known before the drivers and the tools are installed."""
    activation = FirmwareSettings.of(host.settings).activation
    loading = "" if activation == MANUAL else f", and load that, going as far as a {activation}"
    return f"once the cards can be asked, {work}{loading}"


def canary_result(
    key: CanaryKey, host: Host, card: Card, state: CardState, *, is_staged: bool, doubt: str | None = None
) -> CanaryResult:
    """How a change works on a card that Linkup has given it. A `doubt` keeps it from counting as running."""
    ports = host.survey.ports
    if harm := damage(card, state) or (None if is_staged else lost_link(ports, card.pci, state.journal.links)):
        return CanaryResult(key, Health.FAILED, harm.seen, [card.pci], harm)
    if is_staged:
        failed = failed_methods(pending_on(card, state, ports), state, host.survey.system.boot_id)
        doubt = f"a {failed[-1]} did not load it" if failed else "it is staged there and not running yet"
    elif not doubt and not has_its_links(host, card.pci):
        doubt = "a port there has no link"
    return CanaryResult(key, Health.UNCLEAR if doubt else Health.RUNNING, doubt or "", [card.pci])
