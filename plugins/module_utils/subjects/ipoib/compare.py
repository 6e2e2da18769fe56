"""What differs between the wanted IPoIB interfaces and the host."""

from typing import NamedTuple, Sequence

from ...devices.ports import Port
from ...devices.selection import PortRequest
from ...network.backends.choice import AUTO
from ...network.compare import Work, backend_for, compare_interfaces
from ...network.facts import NetworkFacts
from .request import Request
from .resolve import resolve


class Desired(NamedTuple):
    requests: Sequence[Request]
    ports: Sequence[PortRequest] = ()
    backend: str = AUTO
    adopt: bool = False


def compare(desired: Desired, ports: Sequence[Port], facts: NetworkFacts) -> Work:
    backend = backend_for(facts, desired.backend, bool(desired.requests))
    return compare_interfaces(resolve(desired.requests, ports, desired.ports, backend), backend, ports, desired.adopt)
