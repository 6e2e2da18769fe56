"""Reads the switch port at the far end of each cable: on InfiniBand from the switch itself, on Ethernet from LLDP."""

import re
from typing import Dict, List, NamedTuple, Optional

from ...devices.ports import Port
from ...devices.survey import FactReader, Survey
from ...evidence.evidence import Evidence
from ...evidence.rows import LINKED_IB_PORT, Command
from ...evidence.scopes import PCI
from . import mstlink

SWITCH_INFO, SWITCH_NAME, LLDP = "switch-info", "switch-name", "lldp"

_LLDP_KEYS = r"via|chassis\.(name|mac|Bridge\.enabled)|port\.(ifname|local|descr)"
_LLDP_LINE = re.compile(rf"^lldp\.(?P<interface>.+?)\.(?P<key>{_LLDP_KEYS})=(?P<value>.*)", re.MULTILINE)


def _ask_switch(name: str, attribute: str, lines: str, milliseconds: int) -> Command:
    # A directed route of one hop needs no subnet manager.
    arguments = ("-C", "{device}", "-P", "{port}", "-t", str(milliseconds), "-D", attribute, "0,{port}")
    return Command(name, ("smpquery",), arguments, LINKED_IB_PORT, lines=lines, only_with=("/dev/infiniband/umad*",))


ROWS = (
    # A switch with an M_Key stays silent, so the first wait is short.
    _ask_switch(SWITCH_INFO, "nodeinfo", "^(NodeType|Guid|LocalPort):", 300),
    _ask_switch(SWITCH_NAME, "nodedesc", "^Node Description:", 1000)._replace(needs="NodeType:[.]*Switch"),
    Command(
        LLDP,
        ("lldpctl",),
        ("-f", "keyvalue"),
        lines=rf"^lldp\..*\.({_LLDP_KEYS})=",
        only_with=("/run/lldpd.socket", "/run/lldpd/lldpd.socket"),
    ),
    *mstlink.ROWS,
)


class FarEnd(NamedTuple):
    """A switch and its port. `switch_id` is its GUID or its MAC address, since many switches keep a factory name."""

    switch: str
    switch_port: str
    switch_id: str


class Facts(NamedTuple):
    """`far_ends` is by port name, `cables` by PCI function. Cables are read only for their topic."""

    far_ends: Dict[str, FarEnd]
    cables: Dict[str, mstlink.Cable]


def _read(evidence: Evidence, survey: Survey) -> Facts:
    neighbours = _lldp_neighbours(_stdout(evidence, LLDP))
    ends = {
        port.name: _on_infiniband(evidence, port) if port.is_infiniband else _on_ethernet(evidence, port, neighbours)
        # lldpd keeps a neighbour for a while after the link has gone.
        for port in survey.ports
        if port.has_link
    }
    functions = {port.pci for port in survey.ports if port.pci}
    cables = {pci: mstlink.parse_cable(_stdout(evidence, mstlink.OUTPUT, pci)) for pci in sorted(functions)}
    return Facts({name: end for name, end in ends.items() if end}, {pci: each for pci, each in cables.items() if each})


def _stdout(evidence: Evidence, name: str, subject: str = "") -> str:
    output = evidence.output(name, subject)
    return output.stdout if output else ""


def _on_infiniband(evidence: Evidence, port: Port) -> Optional[FarEnd]:
    text = f"{_stdout(evidence, SWITCH_INFO, port.name)}\n{_stdout(evidence, SWITCH_NAME, port.name)}"
    fields = dict(re.findall(r"^([\w ]+):\.*(.*)", text, re.MULTILINE))
    guid, number = fields.get("Guid", ""), fields.get("LocalPort", "")
    if fields.get("NodeType") != "Switch" or not re.fullmatch("0x[0-9a-f]{16} [0-9]{1,3}", f"{guid} {number}"):
        return None
    return FarEnd(fields.get("Node Description", "").strip() or guid, number, guid)


def _on_ethernet(evidence: Evidence, port: Port, neighbours: Dict[str, List[Dict[str, str]]]) -> Optional[FarEnd]:
    if port.members:
        # A bond has a far end for each member.
        return None
    # The card's own interface, not a VLAN or a bridge on it. The first GID is that interface's.
    own = evidence.children(f"{PCI}/{port.pci}/net")
    interface = own[0] if len(own) == 1 else next((gid.netdev for gid in port.gids or () if gid.netdev), "")
    heard = neighbours.get(interface, [])
    switches = heard if len(heard) == 1 else [each for each in heard if each.get("chassis.Bridge.enabled") == "on"]
    if len(switches) != 1:
        return None
    name, mac = switches[0].get("chassis.name"), switches[0].get("chassis.mac")
    label = next(filter(None, (switches[0].get(f"port.{key}") for key in ("ifname", "local", "descr"))), None)
    known_as = name or mac
    return FarEnd(known_as, label, mac or known_as) if known_as and label else None


def _lldp_neighbours(text: str) -> Dict[str, List[Dict[str, str]]]:
    """By interface. The key `via` starts each neighbour."""
    found: Dict[str, List[Dict[str, str]]] = {}
    for match in _LLDP_LINE.finditer(text):
        heard = found.setdefault(match.group("interface"), [])
        if match.group("key") == "via" or not heard:
            heard.append({})
        heard[-1][match.group("key")] = match.group("value").strip()[:200]
    return found


CABLING_FACTS = FactReader("cabling", Facts, ROWS, _read)
