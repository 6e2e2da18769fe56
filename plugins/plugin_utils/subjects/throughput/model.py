"""The ports of the fabric test, and what its rounds measured."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from ..probe.api import Place


class Kind(Enum):
    """In the first two kinds of round all ports stream. In the others only the suspects and their partners do."""

    CROSS = "cross"
    LOCAL = "local"
    PORT_RETRY = "port-retry"
    LEAF_RETRY = "leaf-retry"


class Member(NamedTuple):
    """`leaf` identifies the port's switch, and is None if that is unknown. `ceiling` is what link and slot allow."""

    place: Place
    leaf: str | None = None
    ceiling: float | None = None


class Group(NamedTuple):
    """Similar ports that can all reach one another in `partition`. Only they are paired and compared.

    Members that are likely to share a switch are next to each other.
    """

    members: Sequence[Member]
    partition: int = 0x7FFF


class PairTest(NamedTuple):
    """Two ports that streamed to each other. `gbps` is that of the slower direction, and None after a `failure`."""

    one: Place
    other: Place
    gbps: float | None
    latency_us: float | None = None
    failure: str | None = None

    def partner_of(self, place: Place) -> Place:
        return self.other if place == self.one else self.one


class Round(NamedTuple):
    kind: Kind
    tests: Sequence[PairTest]


Pair = tuple[Place, Place]
