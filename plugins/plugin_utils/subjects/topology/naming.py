"""Names the nodes. A description is no identity: it can be a factory default, stale, or the same on many nodes."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ....module_utils.base.finding import InvalidValue
from .model import ADAPTER, SWITCH, Fabric, Node, guid_text

_MANAGED_SWITCH = re.compile(r"MF0;([^:]+):[^/]*(?:/([LS][0-9]+/U[0-9]+)|/U[0-9]+)?")
_QLOGIC_CHIP = re.compile(r"(.*GUID=0x[0-9a-fA-F]+) \S+")
_ADAPTER = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\s+(HCA-[0-9]+|[a-z][\w-]*[0-9]\w*))?")
_NO_HOST = re.compile(r"localhost(\..*)?|MT[0-9]+", re.IGNORECASE)
_MAP_LINE = re.compile(r'0x([0-9a-fA-F]{1,16})\s+"?([^"]*[^"\s])"?\s*(?:#.*)?')


class Owner(NamedTuple):
    """Whose port a GUID is, by the inventory."""

    host: str
    device: str | None


def name_nodes(fabric: Fabric, owners: Mapping[int, Owner], renames: Mapping[int, str]) -> None:
    """`owners` is by port GUID. `renames` is a node name map, which replaces descriptions."""
    for node in fabric.nodes.values():
        guids = (node.guid, *node.port_guids.values()) if renames else ()
        node.description = next((renames[guid] for guid in guids if guid in renames), node.description).strip()
        node.name = node.description
    _name_switches(fabric.of_kind(SWITCH))
    _name_adapters(fabric.of_kind(ADAPTER), owners)
    # Two ports of one card may be two nodes here, so the port numbers tell them apart.
    uses = Counter((node.name, _first_port(node)) for node in fabric.nodes.values())
    for node in fabric.nodes.values():
        if uses[node.name, _first_port(node)] > 1 or not node.name or (node.kind == ADAPTER and not node.host):
            node.name = f"{node.name or node.kind} {guid_text(node.guid) or ''}".strip()


def _name_switches(switches: list[Node]) -> None:
    systems = Counter(node.system_guid for node in switches)
    for node in switches:
        if managed := _MANAGED_SWITCH.fullmatch(node.description):
            node.name = "/".join(filter(None, managed.groups()))
            node.chassis = managed[1] if managed[2] else None
        elif chip := _QLOGIC_CHIP.fullmatch(node.description):
            node.chassis = chip[1]
        if not node.chassis and node.system_guid and systems[node.system_guid] > 1:
            node.chassis = guid_text(node.system_guid)


def _name_adapters(adapters: list[Node], owners: Mapping[int, Owner]) -> None:
    claims = Counter((node.description, _first_port(node)) for node in adapters)
    for node in adapters:
        host, node.device = described_host(node)
        owner = next((owners[guid] for guid in node.port_guids.values() if guid in owners), None)
        if owner:
            node.host, node.device = owner.host, owner.device or node.device
            node.name = f"{node.host} {node.device or guid_text(node.guid)}"
        elif claims[node.description, _first_port(node)] == 1:
            node.host = host


def described_host(adapter: Node) -> tuple[str | None, str | None]:
    """The host and the device that an adapter's description claims."""
    found = _ADAPTER.fullmatch(adapter.description)
    return (found[1], found[2]) if found and not _NO_HOST.fullmatch(found[1]) else (None, None)


def _first_port(node: Node) -> int:
    return min(node.port_guids, default=0)


@functools.lru_cache(maxsize=1024)
def card_number(device: str | None) -> int | None:
    """Counts a host's RDMA devices from 0. mlx5_4 is HCA-5 under MLNX_OFED, and U5 to ibdiagnet."""
    if found := re.fullmatch("(?:HCA[-_ ]?|U)([0-9]{1,3})", device or "", re.IGNORECASE):
        return int(found[1]) - 1
    found = re.fullmatch("(?:mlx[45]_|mthca|qib|hfi1_)([0-9]{1,3})", device or "", re.IGNORECASE)
    return int(found[1]) if found else None


def read_name_map(source: str, lines: Iterable[str]) -> dict[int, str]:
    """Reads the node name map of infiniband-diags."""
    names = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if found := _MAP_LINE.fullmatch(line[:1000]):
            names[int(found[1], 16)] = found[2]
        elif line and not line.startswith("#"):
            raise InvalidValue(f'{source}:{number}: this is not a GUID and a name; write it as 0x0002c9... "leaf01"')
    return names
