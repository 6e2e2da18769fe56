"""TRANSITION: import from maintenance/cards.py."""

from ...maintenance.cards import CARD_FACTS as FIRMWARE_FACTS  # noqa: F401
from ...maintenance.cards import FIRMWARE, PORT_MODE, ROWS, CardState  # noqa: F401
