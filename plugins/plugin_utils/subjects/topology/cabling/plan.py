"""The cables that should be there, as a cabling plan or a baseline gives them."""

from typing import NamedTuple


class PlannedPort(NamedTuple):
    """A device and a port, as they are written. A baseline also knows the GUIDs and the port's number."""

    name: str
    label: str
    is_switch: bool | None = None
    guid: int | None = None
    port_guid: int | None = None
    number: int | None = None


class PlannedCable(NamedTuple):
    """`place` is the file and its line or row."""

    a: PlannedPort
    b: PlannedPort
    place: str
    gbps: float = 0


class CablingPlan(NamedTuple):
    """`title` is "the plan" or "the baseline". One that is not `complete` says nothing of the cables that it lacks."""

    title: str
    cables: list[PlannedCable]
    complete: bool = True
