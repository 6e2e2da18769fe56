"""Each host's last known InfiniBand ports, so that a host or a card which a run does not see keeps its partitions.

Every SM host keeps a copy, which outlives any controller. The controller's copy serves `linkup partitions`.
"""

import contextlib
import functools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ....module_utils.base.files import read_text, replace_file
from ....module_utils.base.finding import WHOLE_HOST
from ....module_utils.devices.kinds import OWN_VF
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import is_excluded, matching, shortfalls
from ....module_utils.subjects.opensm import layouts, stored
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from ...core.inventory import InvalidVariable, Inventory
from ...core.loader import Loader
from ...core.variable_types import Guid
from .members import partitions_stated, settings_by_host, sm_hosts


class Place(BaseModel):
    """All that rdma_ports can match a port by. Its name is not stored, so that today's inventory decides that."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    device: str
    port: int
    connector: int
    pci: str | None = None
    card: str | None = None
    model: str | None = None
    psid: str | None = None


class KnownGuids(BaseModel):
    """The stored file. `revision` grows with each change, so that the newer of two copies wins.

    `places` is by GUID. The first release stored none."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    revision: int = 0
    hosts: dict[str, list[Guid]] = {}
    places: dict[str, Place] = {}

    def text(self) -> str:
        """One line for each host and each port, which keeps the file and its diff short."""
        hosts, places = (
            ",".join(f"\n  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
            for table in self.model_dump(include={"hosts", "places"}, exclude_none=True).values()
        )
        head = f'"format": {self.format},\n "revision": {self.revision}'
        return f'{{\n {head},\n "hosts": {{{hosts}\n }},\n "places": {{{places}\n }}\n}}\n'

    def port(self, guid: str) -> Port:
        place = self.places.get(guid)
        return Port(**vars(place), guid=guid) if place else bare_port(guid)


def bare_port(guid: str) -> Port:
    """A port of which only the GUID is known. It has no `device`."""
    return Port("", 0, 0, guid=guid)


def controller_file(inventory: Inventory) -> Path:
    chosen = (settings.known_guids_file for settings in settings_by_host(inventory).values())
    return next(filter(None, chosen), inventory.directory / ".linkup" / "port-guids.json")


def check_controller_file(inventory: Inventory) -> Iterator[InvalidVariable]:
    if not partitions_stated(inventory):
        return
    text = None
    try:
        text = read_text(str(controller_file(inventory)))
        KnownGuids.model_validate_json(text or "{}")
    except (ValidationError, OSError):
        problem = "is damaged or unreadable; delete it, and the SM hosts' copy is used"
        if stored.is_newer(text):
            problem = "is from a newer Linkup; upgrade this one"
        host = next(iter(sm_hosts(inventory)), WHOLE_HOST)
        yield InvalidVariable(host, "rdma_known_guids_file", f"{controller_file(inventory)} {problem}")


def stored_copies(cluster: Cluster) -> list[KnownGuids]:
    """All stored copies, oldest first. The controller's only fills gaps, since it may be stale."""
    present = (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts)
    texts = {OPENSM_FACTS.of(host.survey).files.get(layouts.KNOWN_GUIDS) or "" for host in present} - {""}
    from_hosts = sorted(map(_parse, sorted(texts)), key=lambda copy: copy.revision)
    return [_parse(CONTROLLER_COPY.of(cluster.inventory)), *from_hosts]


def known_guids(cluster: Cluster) -> KnownGuids:
    """What was remembered, brought up to date with this run's surveys."""
    copies = cluster.once(stored_copies)
    remembered = {name: (copy, guids) for copy in copies for name, guids in copy.hosts.items()}
    owners = {guid: name for copy in copies for name, guids in copy.hosts.items() for guid in guids}

    seen = {name: _seen(host) for name, host in cluster.hosts.items()}
    taken = {guid for ports in seen.values() for guid in ports}
    hosts, ports = {}, {}
    for name in sorted(cluster.inventory.hosts):
        host = cluster.hosts.get(name)
        if name in remembered:
            copy, guids = remembered[name]
            earlier = {guid: copy.port(guid) for guid in guids}
        else:
            earlier = _missing_by_record(host) if host else {}
        # A card that now sits in another host must not bring its old partitions along.
        kept = {
            guid: port
            for guid, port in earlier.items()
            if guid not in taken and owners.get(guid, name) == name
            if host is None or _keeps_its_place(host, port, earlier)
        }
        own = dict(sorted({**kept, **seen.get(name, {})}.items()))
        known_to_have_none = not _has_card_without_driver(host) if host else name in remembered and not earlier
        if own or known_to_have_none:
            hosts[name] = list(own)
            ports.update(own)
    places = {guid: Place.model_validate(port, from_attributes=True) for guid, port in ports.items() if port.device}
    newest = copies[-1]
    if (hosts, places) == (newest.hosts, newest.places):
        return newest
    return KnownGuids(revision=newest.revision + 1, hosts=hosts, places=places)


def port_guids(cluster: Cluster, known: KnownGuids) -> dict[str, list[str]]:
    """Adds rdma_port_guids where the survey may not show all ports. A host that was never known is absent."""
    # What was seen in a host outweighs what is declared for another, or the port would join the tenants of both.
    taken = {guid for guids in known.hosts.values() for guid in guids}
    guids_of = dict(known.hosts)
    for name, settings in settings_by_host(cluster.inventory).items():
        if settings.port_guids and not (name in cluster.hosts and _is_certain(cluster.hosts[name])):
            guids_of[name] = sorted({*guids_of.get(name, ()), *(set(settings.port_guids) - taken)})
    return guids_of


def record(cluster: Cluster) -> None:
    """Saves the controller's copy. It does so before there are partitions, so that the first can be previewed."""
    known, before = cluster.once(known_guids), _read_controller_copy(cluster.inventory)
    worth_keeping = partitions_stated(cluster.inventory) or any(known.hosts.values())
    if worth_keeping and known.text() != before and not stored.is_newer(before):
        # The SM hosts have it too, so an inventory in a read-only directory is no reason to fail.
        with contextlib.suppress(OSError):
            replace_file(str(controller_file(cluster.inventory)), known.text())


def is_awaited(host: Host, gone: Port) -> bool:
    """Whether the host should still have this port, by its record or by an entry of rdma_ports that is not met."""
    requests = host.settings.port_requests
    if any(each.guid == gone.guid for each in host.recorded.missing):
        return True
    replaced = any(each.guid == gone.guid for each in host.recorded.present.values())
    if replaced or is_excluded(gone, requests):
        return False
    too_few = (unmet for unmet in shortfalls(host.survey.ports, requests) if len(unmet.found) < (unmet.exactly or 1))
    return any(not gone.device or matching(unmet.match, [gone], requests) for unmet in too_few)


def _keeps_its_place(host: Host, gone: Port, earlier: Mapping[str, Port]) -> bool:
    # A card that the host had before is no replacement: addresses can shift when one falls off the bus.
    new_ports = (port for guid, port in _seen(host).items() if guid not in earlier)
    if gone.pci and any((port.pci, port.port) == (gone.pci, gone.port) for port in new_ports):
        return False
    return not _is_certain(host) or is_awaited(host, gone)


def _read_controller_copy(inventory: Inventory) -> str | None:
    """Returns None for an unreadable file. With partitions, `check_controller_file` refuses that."""
    with contextlib.suppress(OSError):
        return read_text(str(controller_file(inventory)))
    return None


@functools.lru_cache(maxsize=8)
def _parse(text: str | None) -> KnownGuids:
    """Parses a stored copy. A damaged one counts as empty.

    That loses no member, since an unknown member blocks the change. So does a copy from a newer Linkup.
    """
    try:
        return KnownGuids.model_validate_json(text or "{}")
    except ValidationError:
        return KnownGuids()


def _seen(host: Host) -> dict[str, Port]:
    """Without Linkup's virtual functions, which must not join the partitions of their host."""
    return {port.guid: port for port in host.survey.ports if port.is_infiniband and port.guid and port.kind != OWN_VF}


def _missing_by_record(host: Host) -> dict[str, Port]:
    ports = (each.as_port() for each in host.recorded.missing)
    return {port.guid: port for port in ports if port.is_infiniband and port.guid}


def _has_card_without_driver(host: Host) -> bool:
    """A card that shows no port, as without its driver."""
    return any(not card.devices and card.parent is None for card in host.survey.cards)


def _is_certain(host: Host) -> bool:
    """The survey shows all of the host's InfiniBand ports that are on the bus."""
    return bool(_seen(host)) and not host.failed and not _has_card_without_driver(host)


CONTROLLER_COPY = Loader[str | None]("known-guids", _read_controller_copy, None)
