"""What one run of a tool printed, and the interface of the readers."""

from dataclasses import dataclass, field

from ..model import End, Fabric, Link, Node, Sample
from ..rates import Rate

HEX = "[0-9a-fA-F]{1,16}"
NUMBER = "[0-9]{1,5}"


@dataclass(eq=False)
class Dump:
    """`timeouts` are the directed routes that got no answer, and `origin` is the node at which they start.

    `lacks` says what is missing from a dump of links, such as one that was cut short.
    `viewpoint` is the port that Linkup itself took the dump from.
    """

    source: str
    fabric: Fabric = field(default_factory=Fabric)
    sample: Sample | None = None
    origin: Node | None = None
    timeouts: list[tuple[int, ...]] = field(default_factory=list)
    has_node_guids: bool = False
    lacks: str | None = None
    viewpoint: str | None = None

    @property
    def is_clean_sample(self) -> bool:
        return bool(self.sample and self.sample.nodes_checked and not self.fabric.notes)

    @property
    def is_whole(self) -> bool:
        return bool(self.fabric.links) and not self.lacks


class StartsAnother(Exception):
    """The line belongs to the next run of the same tool."""


class Reader:
    """Reads one run of one tool, a line at a time."""

    def __init__(self, source: str) -> None:
        self.dump = Dump(source)
        self.fabric = self.dump.fabric

    def read(self, line: str) -> bool:
        """Returns whether the line is this tool's. May raise StartsAnother."""
        raise NotImplementedError

    def finish(self) -> Dump:
        return self.dump


class LinkReader(Reader):
    """Each tool lists a link from both of its ends, which shows whether a dump is whole."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.listed: set[End] = set()
        self.contradictions = 0

    def add_link(self, own: End, peer: End, rate: Rate | None) -> Link | None:
        self.listed.add(own)
        link = self.fabric.connect(own, peer, rate)
        self.contradictions += link is None
        return link

    def one_sided(self) -> list[Link]:
        return [link for link in self.fabric.links if link.a not in self.listed or link.b not in self.listed]

    def finish(self) -> Dump:
        if self.contradictions:
            self.dump.lacks = "gives some ports two different links"
        elif one_sided := self.one_sided():
            self.dump.lacks = f"was cut short: it lists {len(one_sided):,} of its links from one end only"
        elif not self.fabric.links:
            self.dump.lacks = "lists no link"
        return self.dump
