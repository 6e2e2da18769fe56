"""What later subjects may ask of the cards' settings."""

from ....module_utils.devices.mstconfig import number_in
from ....module_utils.devices.ports import Port
from ....module_utils.maintenance.cards import CARD_FACTS
from ....module_utils.subjects.card_settings.compare import SRIOV_EN, function_of, vf_limit_name
from ...core.cluster import Host
from .difference import difference_of
from .starter import entries_describing

__all__ = ["cards_awaiting_vfs", "entries_describing", "firmware_vf_limit"]


def firmware_vf_limit(host: Host, port: Port) -> int | None:
    """The most VFs that the running firmware gives the port: 0 with SR-IOV off, and None if the card does not tell."""
    state = CARD_FACTS.of(host.survey).cards.get(port.card or "")
    if state is None:
        return None
    settings = (state.setting(name) for name in (SRIOV_EN, vf_limit_name(state, function_of(port))))
    enabled, limit = (number_in(setting.current) if setting else None for setting in settings)
    return limit if enabled else enabled


def cards_awaiting_vfs(host: Host) -> set[str]:
    """The cards whose limit of VFs is raised by a change that a reset has yet to load."""
    return {each.card.pci for each in difference_of(host).cards if each.raises_vf_limit}
