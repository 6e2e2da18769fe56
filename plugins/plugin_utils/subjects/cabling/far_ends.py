"""The switch port of each host port: as it is now, or else as the host's record remembers it."""

from typing import NamedTuple

from ....module_utils.devices.port_record import RecordedPort
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.cabling.api import CABLING_FACTS
from ...core.cluster import Host


class KnownEnd(NamedTuple):
    switch: str
    switch_port: str
    switch_id: str
    remembered: bool = False

    @classmethod
    def recorded(cls, port: RecordedPort | None) -> "KnownEnd | None":
        if port and port.switch and port.switch_port and port.switch_id:
            return cls(port.switch, port.switch_port, port.switch_id, remembered=True)
        return None

    @property
    def label(self) -> str:
        """The name, and the GUID too if the name is one that every switch of that model has."""
        is_factory_name = "Mellanox Technologies" in self.switch or self.switch.startswith("MF0;switch-")
        return f"{self.switch} ({self.switch_id})" if is_factory_name else self.switch

    def __str__(self) -> str:
        return f"{self.label} port {self.switch_port}"


def far_end_of(host: Host, port: Port) -> KnownEnd | None:
    recorded = host.recorded.present.get(port.name)
    if live := CABLING_FACTS.of(host.survey).far_ends.get(port.name):
        # A switch that has not answered with its name keeps the one that it had.
        if recorded and recorded.switch and live.switch == live.switch_id == recorded.switch_id:
            live = live._replace(switch=recorded.switch)
        return KnownEnd(*live)
    # After a change of mode the cable must lead to another kind of switch.
    return KnownEnd.recorded(recorded) if recorded and recorded.link_layer == port.link_layer else None
