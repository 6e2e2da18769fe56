"""Reads ibnetdiscover: its topology file (also with -f, -g or -m), its list of nodes (-l), and its ports (-p)."""

import re

from ..model import ADAPTER, ROUTER, SWITCH, End, Node
from ..rates import parse_rate
from .dump import HEX, NUMBER, Dump, LinkReader, Reader, StartsAnother

_KINDS = {"S": SWITCH, "H": ADAPTER, "C": ADAPTER, "R": ROUTER}

_PORT = rf"\[({NUMBER})\](?:\[ext {NUMBER}\])?(?:\(({HEX})\))?"
# A description is not escaped, so it ends at the last quote of the line.
_LINK = re.compile(
    rf'{_PORT}\s*"([SHR])-({HEX})"{_PORT}\s*#[^"]*"(.*)"(?: lid ({NUMBER}))?(?: ([0-9]+)x(\w+))?',
)
_NODE = re.compile(rf'(?:Switch|Ca|Rt)\s+{NUMBER}\s+"([SHR])-({HEX})"\s*(?:#\s*"(.*)")?')
_PROPERTY = re.compile(rf"(devid|sysimgguid|vendid|switchguid|caguid|rtguid)=0x({HEX})")
_ORIGIN = re.compile(rf"# Initiated from node ({HEX})")
_LISTED_NODE = re.compile(rf'(Switch|Ca|Router)\s*: 0x({HEX}) ports {NUMBER} devid 0x({HEX}) vendid \S+ "(.*)"')

_END = rf"(CA|SW|RT)\s+({NUMBER})\s+({NUMBER})\s+0x({HEX})"
_PORT_LINE = re.compile(rf"{_END}\s+(\S+)x\s+(\S+)\s+(?:-\s+{_END}\s+\( '(.*?)' - '(.*)' \)|'(.*)')")


class TopologyReader(LinkReader):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.dump.has_node_guids = True
        self._node: Node | None = None
        self._properties: dict[str, str] = {}
        self._origin: int | None = None

    def read(self, line: str) -> bool:
        if line[0] == "[":
            return self._read_link(line)
        if found := _PROPERTY.match(line):
            # After a lost heading, the next links must not go to the node before.
            self._node, self._properties[found[1]] = None, found[2]
        elif found := _NODE.match(line):
            # The description on a peer's line is kept: only there is an adapter renamed by a node name map.
            node = self._node = self.fabric.node(int(found[2], 16), _KINDS[found[1]], found[3] or "")
            node.description = node.description or found[3] or ""
            node.device_id = int(self._properties.pop("devid", "0"), 16)
            node.system_guid = int(self._properties.pop("sysimgguid", "0"), 16)
        elif line.startswith("# Topology file"):
            if self.fabric.nodes:
                raise StartsAnother
        elif found := _ORIGIN.match(line):
            self._origin = int(found[1], 16)
        else:
            return False
        return True

    def _read_link(self, line: str) -> bool:
        found, node = _LINK.match(line), self._node
        if not (found and node):
            return False
        port, port_guid, kind, guid, peer_port, peer_port_guid, description, lid, width, speed = found.groups()
        peer = self.fabric.node(int(guid, 16), _KINDS[kind], description)
        if port_guid:
            node.port_guids[int(port)] = int(port_guid, 16)
        if peer_port_guid:
            peer.port_guids[int(peer_port)] = int(peer_port_guid, 16)
        if lid:
            self.fabric.lids[int(lid)] = peer
        self.add_link(End(node, int(port)), End(peer, int(peer_port)), parse_rate(width, speed))
        return True

    def finish(self) -> Dump:
        self.dump.origin = None if self._origin is None else self.fabric.nodes.get(self._origin)
        return super().finish()


class NodeListReader(Reader):
    def read(self, line: str) -> bool:
        if found := _LISTED_NODE.match(line):
            self.fabric.node(int(found[2], 16), _KINDS[found[1][0]], found[4]).device_id = int(found[3], 16)
            self.dump.lacks = "lists nodes, but no link"
        return bool(found)


class PortsReader(LinkReader):
    """A port with no peer may also face a silent switch, so it does not count as down."""

    def read(self, line: str) -> bool:
        found = _PORT_LINE.match(line)
        if not found:
            return False
        kind, lid, port, guid, width, speed, peer_kind, peer_lid, peer_port, peer_guid, *descriptions = found.groups()
        own = self._end(kind, lid, port, guid, descriptions[0] or descriptions[2] or "", is_own=True)
        if peer_kind:
            peer = self._end(peer_kind, peer_lid, peer_port, peer_guid, descriptions[1])
            self.add_link(own, peer, parse_rate(width, speed))
        self.listed.add(own)
        # The node that was discovered first is printed last.
        self.dump.origin = own.node
        return True

    def _end(self, kind: str, lid: str, port: str, guid: str, description: str, *, is_own: bool = False) -> End:
        node = self.fabric.node(int(guid, 16), _KINDS[kind[0]], description)
        end = End(node, int(port))
        if is_own and end in self.listed:
            raise StartsAnother
        if node.kind != SWITCH:
            node.port_guids[end.port] = node.guid
        self.fabric.lids[int(lid)] = node
        return end
