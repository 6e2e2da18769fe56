"""How a subject tells check mode which errors its planned work would fix."""

from collections.abc import Collection
from typing import NamedTuple

from .cluster import Cluster
from .plan import Plan


class Forecast(NamedTuple):
    """`coming_up` names the hosts that the plan gives new ports, as by loading a driver or changing a port's mode."""

    cluster: Cluster
    plan: Plan
    coming_up: frozenset[str]


class Fix(NamedTuple):
    """The plan fixes the errors with these codes on this host.

    `on` limits that to errors about these cards (PCI addresses), ports (names) or WHOLE_HOST.
    A card includes its ports.
    With `then`, the plan does only a part of the work: the error stays, with this text as its fix.
    """

    host: str
    codes: Collection[str]
    on: Collection[str] | None = None
    then: str | None = None
