"""Checks rdma_card_settings against rdma_ports, as far as that is possible without the cards."""

from collections.abc import Iterator, Sequence

from ....module_utils.devices.mstconfig import NUMBERS
from ....module_utils.devices.selection import Match, PortRequest
from ....module_utils.subjects.card_settings.compare import NUM_OF_VFS, SRIOV_EN
from ....module_utils.subjects.card_settings.entries import Entry
from ....module_utils.subjects.card_settings.names import split
from ...core.inventory import InvalidVariable, Inventory
from .variables import CardSettingsVariables


def check_entries(inventory: Inventory) -> Iterator[InvalidVariable]:
    for host, settings in inventory.hosts.items():
        for position, entry in enumerate(CardSettingsVariables.of(settings).card_settings):
            for problem in _problems(entry.parsed, settings.port_requests):
                yield InvalidVariable(host, f"rdma_card_settings[{position}]", problem)


def _problems(entry: Entry, requests: Sequence[PortRequest]) -> Iterator[str]:
    if not entry.settings and not entry.others and not entry.allow:
        yield "changes nothing; add settings, or others: default"
    for name in sorted(set(entry.match.name) - {request.name for request in requests}):
        yield f"rdma_ports gives no port the name {name}; correct the match"
    # Where rdma_ports has several values, only the cards can tell which one applies.
    covering = [request for request in requests if _covers(request.match, entry.match)]
    modes = {request.mode for request in requests if request.mode}
    mode = modes.pop() if len(modes) == 1 and any(request.mode for request in covering) else None
    counts = [request.vfs for request in requests if request.vfs is not None]
    count = min(counts) if any(request.vfs for request in covering) else 0
    for name, value in entry.settings.items():
        if mode and split(name).base == "LINK_TYPE" and not value.fits(f"{mode}({NUMBERS[mode]})"):
            yield f"{name}: {value} contradicts mode: {mode} in rdma_ports; remove {name}"
        if (value.number or 0) < {SRIOV_EN: min(count, 1), NUM_OF_VFS: count}.get(name, 0):
            yield f"{name}: {value} contradicts vfs: {count} in rdma_ports; remove {name}"


def _covers(ports: Match, cards: Match) -> bool:
    """Whether the first match is sure to take each port of the cards that the second takes."""
    return not any(ports) or (ports == cards == Match(psid=cards.psid, model=cards.model))
