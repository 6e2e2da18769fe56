"""The part of the survey that nearly every module needs: cards and their ports."""

from typing import List, NamedTuple

from ..evidence.evidence import Evidence
from ..evidence.live import collect
from . import cards, kinds, ports

ROWS = (*ports.ROWS, *cards.ROWS)


class Adapters(NamedTuple):
    """`left_out` serves only to say why such a port cannot be had."""

    cards: List[cards.Card]
    ports: List[ports.Port]
    left_out: List[ports.Port] = []  # noqa: RUF012


def read_adapters(evidence: Evidence) -> Adapters:
    every = ports.read_all_ports(evidence)
    found = [port for port in every if port.kind not in kinds.LEFT_OUT]
    return Adapters(cards.read_cards(evidence, found), found, [port for port in every if port.kind in kinds.LEFT_OUT])


def live_adapters() -> Adapters:
    return read_adapters(collect(ROWS))
