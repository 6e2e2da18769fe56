"""Refuses a reset or a reboot that would load something from a card's flash that nobody asked for."""

from typing import Sequence

from ..base.finding import Refusal
from ..base.outcome import Outcome
from ..devices import tool_errors
from ..devices.cards import Card
from ..devices.mstconfig import link_type_connector
from .damage import damage
from .foreign import foreign_pending, foreign_settings
from .guards import Care, clear_the_way
from .host import View


def clear_for_reboot(view: View, care: Care, outcome: Outcome) -> None:
    """Drains the host, and raises Refusal if it may not reboot. `view` must show each card's flash and settings."""
    for card, state in view.flashable():
        harm = damage(card, state)
        if harm or (state.flash_error and state.flash_error.kind == tool_errors.LOCKED):
            raise Refusal(harm or tool_errors.as_finding(state.flash_error, card, "mstflint"))
    refuse_foreign(view.cards, view, care)
    clear_the_way(view.cards, view, care, outcome)


def refuse_foreign(cards: Sequence[Card], view: View, care: Care) -> None:
    policy = care.foreign_settings
    for card in () if policy == "allow" else cards:
        settings = foreign_settings(card, view.facts, view.ports, care.ports)
        refusal = foreign_pending(card, settings, () if policy else list(filter(link_type_connector, settings)))
        if refusal:
            raise Refusal(refusal)
