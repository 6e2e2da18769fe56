"""The part of the survey that nearly every module needs: cards and their ports."""

from typing import List, NamedTuple

from . import cards, ports
from .evidence import Evidence
from .live import collect

ROWS = (*ports.ROWS, *cards.ROWS)


class Adapters(NamedTuple):
    cards: List[cards.Card]
    ports: List[ports.Port]


def read_adapters(evidence: Evidence) -> Adapters:
    found = ports.read_ports(evidence)
    return Adapters(cards.read_cards(evidence, found), found)


def live_adapters() -> Adapters:
    return read_adapters(collect(ROWS))
