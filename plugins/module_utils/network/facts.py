"""Reads a subject's interfaces, Linkup's files for them, and which network managers run."""

import re
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..devices.ports import Port
from ..evidence.evidence import Evidence
from ..evidence.rows import Command, Entries, Row
from . import configuration, links, routing
from .configuration import Claim
from .interface import IPOIB, Interface, recorded_in, slot_of
from .links import TOPIC, Link, OtherLink
from .routing import Rule

# Where several run, the first is the one that was set up on purpose: `networking` runs on Debian for `lo` alone,
# and SUSE's `network` is another name for whichever it uses.
UNITS = {
    "networkd": "systemd-networkd.service",
    "networkmanager": "NetworkManager.service",
    "wicked": "wicked.service",
    "ifcfg": "network.service",
    "ifupdown": "networking.service",
}
_IFUPDOWN2 = "/usr/share/ifupdown2"
IFUP_IB = f"{configuration.NETWORK_SCRIPTS}/ifup-ib"

# The faults that every subject with interfaces has. Its code is the subject's name and one of these.
CONFLICT = "conflict"
CUTS_CONNECTION = "cuts-connection"
DUPLICATE = "address-duplicate"
NOT_CONFIGURED = "not-configured"
UNSUPPORTED = "manager-unsupported"

ROWS: Tuple[Row, ...] = (
    *links.ROWS,
    *configuration.ROWS,
    *routing.ROWS,
    Entries((_IFUPDOWN2, IFUP_IB)),
    Command("network-managers", ("systemctl",), ("is-active", *UNITS.values()), topic=TOPIC),
    Command("networkd-version", ("networkctl",), ("--version",), topic=TOPIC, lines="^systemd"),
)


class NetworkFacts(NamedTuple):
    """`files` are Linkup's own, and `recorded` the interfaces that they configure. `backends` are those that run.

    `default_interfaces` carry a default route of the main table, whatever kind of interface they are.
    """

    subject: str
    links: List[Link]
    other_links: List[OtherLink]
    files: Dict[str, str]
    recorded: List[Interface]
    claims: List[Claim]
    backends: Optional[List[str]] = None
    systemd: Optional[int] = None
    includes_stanzas: bool = False
    ifupdown2: bool = False
    has_ifup_ib: Optional[bool] = None
    rules: Optional[List[Rule]] = None
    default_interfaces: Tuple[str, ...] = ()

    def code(self, fault: str) -> str:
        """The subject's finding code for one of the faults above."""
        return f"{self.subject}-{fault}"

    def parent_on(self, guid: Optional[str]) -> Optional[Link]:
        return next((link for link in self.links if guid and link.guid == guid and link.parent is None), None)

    def children_on(self, guid: str) -> List[Link]:
        return [link for link in self.links if link.guid == guid and link.parent]

    def link_of(self, interface: Interface) -> Optional[Link]:
        if not interface.is_child:
            return self.parent_on(interface.guid)
        children = self.children_on(interface.guid)
        return next((link for link in children if (link.name, link.tag) == (interface.name, interface.tag)), None)

    def holder_of(self, record: Interface) -> Optional[Link]:
        """The link that has this record's settings now.

        A file that matches by name lands on another port when a card is swapped, or when two ports swap names.
        """
        named = next((link for link in self.links if link.name == record.name), None)
        if named and record.is_child:
            return named if named.parent and named.tag == record.tag else None
        if named and set(record.addresses) & set(named.addresses or ()):
            return named
        return self.link_of(record)

    def is_in_slot_of(self, record: Interface, port: Port) -> bool:
        """A record with no slot has the name of its parent, which the kernel and udev give by the slot."""
        if record.slot:
            return record.slot == slot_of(port)
        parent = self.parent_on(port.guid)
        return parent is not None and parent.name == record.parent

    def record_of(self, guid: str, tag: Optional[int]) -> Optional[Interface]:
        tagged = (each for each in self.recorded if each.tag == tag)
        return next((each for each in tagged if (self.holder_of(each) or each).guid == guid), None)


def read_network(evidence: Evidence, subject: str, ports: Sequence[Port] = ()) -> NetworkFacts:
    """Ethernet interfaces are found through their `ports`."""
    found = links.read_ipoib_links(evidence) if subject == IPOIB else links.read_ethernet_links(evidence, ports)
    routes = routing.read_routes(evidence) or {}
    files = configuration.own_files(evidence, subject)
    states, version = evidence.output("network-managers"), evidence.output("networkd-version")
    number = re.match("systemd ([0-9]{1,4})", version.stdout if version else "")
    return NetworkFacts(
        subject=subject,
        links=found,
        other_links=links.read_other_links(evidence, found),
        files=files,
        recorded=[each for each in map(recorded_in, files.values()) if each and each.backend in UNITS],
        claims=configuration.read_claims(evidence, subject),
        backends=[name for name, state in zip(UNITS, states.stdout.split()) if state == "active"] if states else None,
        systemd=int(number.group(1)) if number else None,
        includes_stanzas=configuration.includes_stanzas(evidence),
        ifupdown2=bool(evidence.exists(_IFUPDOWN2)),
        has_ifup_ib=evidence.exists(IFUP_IB),
        rules=routing.read_rules(evidence),
        default_interfaces=tuple(name for name in routes if any(route.is_default for route in routes[name])),
    )
