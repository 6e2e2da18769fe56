"""Configures the IPoIB interfaces of this host."""

from typing import Iterator

from ...base.finding import WARNING, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import ports
from ...evidence.live import collect
from ...network import routing
from ...network.apply import HostState, apply, guard_connection
from ...network.compare import Work
from ...network.facts import ROWS, read_network
from ...network.findings import misconfiguration
from ...network.interface import IPOIB
from ...network.links import TOPIC
from .api import ConfiguredInterface, IpoibResult
from .compare import Desired, compare
from .findings import not_joined
from .guards import stranded_address
from .resolve import has_key


def converge(desired: Desired, timeout: int, outcome: Outcome) -> IpoibResult:
    host = _look()
    work = compare(desired, *host)
    if work.changes():
        guard_connection(work, host)
        # In check mode the subnet managers have not set the P_Keys that an earlier task would set.
        stranded = None if outcome.check_mode else stranded_address(work, host.ports)
        if stranded:
            raise Refusal(stranded)
        apply(work, _look, timeout, outcome, _not_joined)
    return IpoibResult([ConfiguredInterface(each.name, each.guid, each.addresses) for each in work.wanted])


def _look() -> HostState:
    seen = collect((*ports.ROWS, *ROWS), [TOPIC, routing.TOPIC])
    return HostState(ports.read_ports(seen), read_network(seen, IPOIB))


def _not_joined(work: Work, host: HostState) -> Iterator[Finding]:
    """Warns of each interface that is right but has no carrier.

    A port with no subnet manager or no P_Key has its own finding, and is not waited for.
    """
    active = {port.guid: port for port in host.ports if port.is_active}
    for new in (new for new in work.wanted if new.addresses and not misconfiguration(new, host.facts, host.ports)):
        link, port = host.facts.link_of(new), active.get(new.guid)
        if link and not link.carrier and port and has_key(port, link.pkey or 0):
            yield not_joined(port.name, link, WARNING)
