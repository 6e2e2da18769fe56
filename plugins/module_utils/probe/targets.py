"""Finds the ports to probe, and waits for them."""

import time
from typing import List, NamedTuple, Optional, Sequence

from ..finding import Finding, InvalidValue
from ..selection import PortRequest, unmatched, wanted_ports
from ..survey import adapters
from ..survey.cards import Card
from ..survey.live import collect
from ..survey.ports import Port
from ..survey.rows import Texts
from .failures import THIS_PORT

_VERBS = "/sys/class/infiniband_verbs"
_ROWS = (*adapters.ROWS, Texts((f"{_VERBS}/uverbs*/ibdev",)))
_SECONDS_BETWEEN_LOOKS = 0.25
_A_WEEK = 7 * 24 * 3600


class Target(NamedTuple):
    """`node` is the path of the port's verbs device node, if the kernel has one."""

    port: Port
    node: Optional[str]
    card: Optional[Card] = None


def check_seconds(name: str, seconds: Optional[float], least: float) -> None:
    if seconds is not None and not least <= seconds <= _A_WEEK:
        raise InvalidValue(f"{name}: {seconds:g} is out of range; give {least:g} to {_A_WEEK} seconds")


def find_targets(requests: Sequence[PortRequest], wait: float = 0) -> List[Target]:
    deadline = time.monotonic() + wait
    while True:
        evidence = collect(_ROWS)
        cards, ports = adapters.read_adapters(evidence)
        wanted = [wanted.port for wanted in wanted_ports(ports, requests)]
        ready = wanted and all(port.is_active for port in wanted) and not unmatched(ports, requests)
        if ready or time.monotonic() >= deadline:
            break
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    nodes = {evidence.value(f"{_VERBS}/{node}/ibdev"): f"/dev/infiniband/{node}" for node in evidence.children(_VERBS)}
    by_address = {card.pci: card for card in cards}
    return [Target(port, nodes.get(port.device), by_address.get(port.card or "")) for port in wanted]


def obstacle(target: Target) -> Optional[Finding]:
    """Why the port cannot even be tried."""
    port = target.port
    # Asking libibverbs would make the kernel load ib_uverbs, and a probe changes nothing.
    if target.node is None:
        seen = f"the kernel has no verbs device for {port.device}"
        return Finding("uverbs-missing", THIS_PORT, seen, "a verbs device", "modprobe ib_uverbs")
    if not port.is_active:
        fix = "start a subnet manager, or read its log" if port.has_link else "check the cable and the far end"
        return Finding("probe-failed", THIS_PORT, f"the port is {port.state or 'in an unknown state'}", "ACTIVE", fix)
    return None


def about(target: Target, finding: Finding) -> Finding:
    return finding._replace(subject=finding.subject or target.port.name)
