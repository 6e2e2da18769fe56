"""Each host's last known port GUIDs, so that a host which a run does not reach keeps its partitions.

Every manager holds a copy, which outlives any controller. The controller's own serves `linkup partitions`.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ...module_utils.files import read_text, replace_file
from ...module_utils.finding import WHOLE_HOST
from ...module_utils.opensm import layouts, stored
from ..inventory.model import Inventory, Mistake
from ..inventory.types import Guid
from ..rack import Host, Rack
from .members import managers, partitions_stated


class KnownGuids(BaseModel):
    """`revision` grows with each change, so that of two managers' copies the newer wins."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    revision: int = 0
    hosts: dict[str, list[Guid]] = {}

    def text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def controller_file(inventory: Inventory) -> Path:
    chosen = (settings.known_guids_file for settings in inventory.hosts.values())
    return next(filter(None, chosen), inventory.folder / ".linkup" / "port-guids.json")


def check_controller_file(inventory: Inventory) -> Iterator[Mistake]:
    text = None
    try:
        text = _read_controller_copy(inventory)
        KnownGuids.model_validate_json(text or "{}")
    except (ValidationError, OSError):
        problem = "is damaged or unreadable; delete it, and the managers' copy takes over"
        if stored.is_newer(text):
            problem = "is from a newer Linkup; upgrade this one"
        host = next(iter(managers(inventory)), WHOLE_HOST)
        yield Mistake(host, "rdma_known_guids_file", f"{controller_file(inventory)} {problem}")


def known_guids(rack: Rack) -> KnownGuids:
    """What was remembered, brought up to date with this run's surveys."""
    copies = (rack.hosts[name].survey.opensm.files.get(layouts.KNOWN_GUIDS) for name in _present_managers(rack))
    from_managers = sorted(map(_parse, set(filter(None, copies))), key=lambda copy: (copy.revision, copy.text()))
    # The controller's copy only fills gaps: it may be a stale checkout's, or another inventory's.
    oldest_first = [_parse(_read_controller_copy(rack.inventory)), *from_managers]
    remembered = {name: guids for copy in oldest_first for name, guids in copy.hosts.items()}
    owners = {guid: name for copy in oldest_first for name, guids in copy.hosts.items() for guid in guids}

    seen = {name: _seen(host) for name, host in rack.hosts.items()}
    taken = {guid for guids in seen.values() for guid in guids}
    hosts = {}
    for name in sorted(rack.inventory.hosts):
        host = rack.hosts.get(name)
        # A card that now sits in another host must not bring its old partitions along.
        earlier = [] if host and _is_certain(host) else remembered.get(name, [])
        kept = [guid for guid in earlier if guid not in taken and owners[guid] == name]
        guids = sorted({*seen.get(name, ()), *kept})
        known_to_have_none = not _has_dark_card(host) if host else remembered.get(name) == []
        if guids or known_to_have_none:
            hosts[name] = guids
    newest = oldest_first[-1]
    return newest if hosts == newest.hosts else KnownGuids(revision=newest.revision + 1, hosts=hosts)


def port_guids(rack: Rack, known: KnownGuids) -> dict[str, list[str]]:
    """Adds rdma_port_guids where the survey does not settle the matter. A host that was never known is absent."""
    # What was seen in a host outweighs what is declared for another, or the port would join the tenants of both.
    taken = {guid for guids in known.hosts.values() for guid in guids}
    guids_of = dict(known.hosts)
    for name, settings in rack.inventory.hosts.items():
        if settings.port_guids and not (name in rack.hosts and _is_certain(rack.hosts[name])):
            guids_of[name] = sorted({*guids_of.get(name, ()), *(set(settings.port_guids) - taken)})
    return guids_of


def record(rack: Rack) -> None:
    if not partitions_stated(rack.inventory):
        return
    text = known_guids(rack).text()
    # The managers have it too, so an inventory in a read-only folder is no reason to fail.
    with contextlib.suppress(OSError):
        if text != _read_controller_copy(rack.inventory):
            replace_file(str(controller_file(rack.inventory)), text)


def _present_managers(rack: Rack) -> list[str]:
    return [name for name in managers(rack.inventory) if name in rack.hosts]


def _read_controller_copy(inventory: Inventory) -> str | None:
    return read_text(str(controller_file(inventory))) if partitions_stated(inventory) else None


def _parse(text: str | None) -> KnownGuids:
    """A damaged copy counts as empty. No member is lost by that: one that is not known stops the change.
    So does a newer Linkup's copy, since the comparison refuses its manager."""
    try:
        return KnownGuids.model_validate_json(text or "{}")
    except ValidationError:
        return KnownGuids()


def _seen(host: Host) -> list[str]:
    return [port.guid for port in host.survey.ports if port.is_infiniband and port.guid]


def _has_dark_card(host: Host) -> bool:
    """A card that shows no port, as without its driver."""
    return any(not card.devices and card.parent is None for card in host.survey.cards)


def _is_certain(host: Host) -> bool:
    """The survey shows all of the host's InfiniBand ports, so any other GUID has left it."""
    return bool(_seen(host)) and not host.failed and not _has_dark_card(host)
