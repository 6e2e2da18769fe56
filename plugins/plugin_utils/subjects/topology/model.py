"""One InfiniBand fabric: its nodes, its links, and what could not be seen of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....module_utils.base.finding import Finding
from .rates import Rate

SWITCH = "switch"
ADAPTER = "adapter"
ROUTER = "router"

WHOLE_FABRIC = "fabric"
MOST_ITEMS_QUOTED = 8


@dataclass(slots=True, eq=False)
class Node:
    """A switch chip, an adapter or a router.

    `guid` is the node GUID, or a port's GUID where the dump has no other. It is negative if the dump has none at all.
    `name` is unique on the fabric. `host` and `device` are an adapter's, and `chassis` is a director's name.
    `level` is 0 for a leaf switch, 1 for a spine, and so on.
    """

    guid: int
    kind: str
    description: str = ""
    device_id: int = 0
    system_guid: int = 0
    port_guids: dict[int, int] = field(default_factory=dict)
    links: dict[int, "Link"] = field(default_factory=dict, repr=False)
    name: str = ""
    host: str | None = None
    device: str | None = None
    chassis: str | None = None
    level: int = 0

    def peers(self) -> Iterator[tuple[int, "End"]]:
        """Each linked port, with the other end of its link."""
        for port, link in self.links.items():
            yield port, link.b if link.a.node is self and link.a.port == port else link.a


class End(NamedTuple):
    node: Node
    port: int

    def __str__(self) -> str:
        # A planned port that no dump shows may have no number.
        return f"{self.node.name} port {self.port}" if self.port else self.node.name

    @property
    def link(self) -> "Link | None":
        return self.node.links.get(self.port)

    @property
    def peer(self) -> "End | None":
        link = self.link
        return None if link is None else link.b if link.a == self else link.a

    @property
    def key(self) -> tuple[int, int]:
        """Identifies the port in every form of dump. Most forms know an adapter only by its port's GUID."""
        return self.node.port_guids.get(self.port, self.node.guid), self.port


@dataclass(slots=True, eq=False)
class Link:
    """`could_be` is the rate that both ends support, where iblinkinfo says that it is higher."""

    a: End
    b: End
    rate: Rate | None = None
    could_be: Rate | None = None
    is_active: bool = True

    def __str__(self) -> str:
        return cable(self.a, self.b)

    @property
    def joins_switches(self) -> bool:
        return self.a.node.kind == self.b.node.kind == SWITCH

    @property
    def is_internal(self) -> bool:
        """Whether it joins two chips of one director, and so is no cable."""
        return self.a.node is not self.b.node and self.a.node.chassis == self.b.node.chassis is not None


@dataclass
class Sample:
    """One reading of the error counters, by `End.key`. perfquery knows no GUID, and has the negated LID in its place.

    ibqueryerrors lists only counters above zero. `nodes_checked` is set if it read all others as zero.
    `totals` has the counters that each switch's line for all ports names.
    """

    counters: dict[tuple[int, int], dict[str, int]] = field(default_factory=dict)
    totals: dict[int, list[str]] = field(default_factory=dict)
    nodes_checked: int = 0


@dataclass(eq=False)
class Fabric:
    """`gaps` says why links may be missing that are really there. `notes` says what else could not be read.

    A `silent` port has a link to a node that did not answer. A `down` port is known to have no link.
    `aggregation_ports` hold a switch's own aggregation node, which is left out of `nodes` and `links`.
    """

    nodes: dict[int, Node] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    lids: dict[int, Node] = field(default_factory=dict)
    silent: set[End] = field(default_factory=set)
    down: set[End] = field(default_factory=set)
    aggregation_ports: set[End] = field(default_factory=set)
    aggregation_nodes: int = 0
    samples: list[Sample] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What opensm's log or the surveys of the hosts have shown.
    other_findings: list[Finding] = field(default_factory=list)

    def node(self, guid: int, kind: str, description: str) -> Node:
        """Finds or adds the node."""
        node = self.nodes.get(guid)
        if node is None:
            node = self.nodes[guid] = Node(guid, kind, description)
        return node

    def connect(self, a: End, b: End, rate: Rate | None) -> Link | None:
        """Finds or adds the link. None if one of the ports already has another."""
        link, other = a.node.links.get(a.port), b.node.links.get(b.port)
        if link is not other or a == b:
            return None
        if link is None:
            link = a.node.links[a.port] = b.node.links[b.port] = Link(a, b)
            self.links.append(link)
        link.rate = link.rate or rate
        return link

    def of_kind(self, kind: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.kind == kind]

    @property
    def is_partial(self) -> bool:
        return bool(self.gaps or self.silent)

    def is_empty(self, end: End) -> bool:
        """Whether the port certainly has no link."""
        return end in self.down or not (self.gaps or end.link or end in self.silent)


class Problem(NamedTuple):
    """A finding with the ports that it is about. A finding that groups several cases has one of `items` for each."""

    finding: Finding
    ends: Sequence[End] = ()
    items: Sequence[str] = ()


def cable(a: End, b: End) -> str:
    return f"{a} <-> {b}"


def guid_text(guid: int) -> str | None:
    return f"{guid:#018x}" if guid >= 0 else None


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}" + ("" if number == 1 else "es" if thing.endswith("ch") else "s")


def quote_some(items: Sequence[str]) -> str:
    more = len(items) - MOST_ITEMS_QUOTED
    return "; ".join(items[:MOST_ITEMS_QUOTED]) + (f"; and {more} more" if more > 0 else "")
