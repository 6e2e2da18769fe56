"""Reads this host for the RoCE modules."""

from typing import List, NamedTuple

from ...devices import adapters
from ...devices.cards import Card
from ...devices.ports import Port
from ...evidence.live import collect
from ...network import facts as network
from . import facts
from .facts import RoceFacts


class Host(NamedTuple):
    cards: List[Card]
    ports: List[Port]
    facts: RoceFacts


def look(*topics: str) -> Host:
    seen = collect((*adapters.ROWS, *network.ROWS, *facts.ROWS), topics)
    found = adapters.read_adapters(seen)
    return Host(found.cards, found.ports, facts.read_roce(seen, found.ports))
