"""Tells which protocol each port of a card speaks now."""

from typing import Dict, Optional, Sequence

from ..base.identifiers import LINK_LAYERS
from ..devices.cards import Card
from ..devices.ports import Port
from .cards import CardState

_MODES = {layer: mode for mode, layer in LINK_LAYERS.items()}


def in_mode(port: Port, mode: Optional[str]) -> bool:
    return port.link_layer is None or LINK_LAYERS.get(mode or "") in (None, port.link_layer)


def live_modes(card: Card, state: CardState, ports: Sequence[Port]) -> Dict[int, str]:
    """The mode of each connector, from the driver, or else from the card."""
    modes = {each.connector: each.current for each in state.link_types or () if each.current}
    own = (port for port in ports if port.card == card.pci and port.link_layer in _MODES)
    return {**modes, **{port.connector: _MODES[port.link_layer or ""] for port in own}}
