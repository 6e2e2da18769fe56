"""The fabric as one web page that needs nothing else. Each switch is a box with one cell for each linked port."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..core.text import in_name_order, printable
from ..subjects.topology.model import SWITCH, End, Node, guid_text
from ..subjects.topology.review import Review
from .fabric_text import verdict

_TEMPLATES = Path(__file__).with_name("templates")
_LEVEL_TITLES = ("Leaves", "Spines", "Core")
# A row of a rail design has this many leaves, and further ones start a new set of rows.
_LEAVES_ACROSS = 8


class Cell(NamedTuple):
    """A port. `peer` is the id of the switch at the other end, and `guids` are those of an adapter there."""

    title: str
    style: str
    peer: str = ""
    guids: str = ""


class Box(NamedTuple):
    id: str
    name: str
    guid: str
    style: str
    cells: list[Cell]


class Row(NamedTuple):
    """In a rail's row, a place with no leaf is None."""

    title: str
    boxes: list[Box | None]
    rail: int | None = None


def fabric_page(reviews: Sequence[Review]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str and not value.isprintable() else value,
    )
    script, style = ((_TEMPLATES / name).read_text() for name in ("fabric.js", "fabric.css"))
    return environment.get_template("fabric.html.j2").render(
        fabrics=[(review, _Drawing(review, number)) for number, review in enumerate(reviews, 1)],
        verdict=verdict(reviews),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )


class _Drawing:
    def __init__(self, review: Review, number: int) -> None:
        self._fabric, self._layout = review.fabric, review.layout
        by_name = {switch.name: switch for switch in self._fabric.of_kind(SWITCH)}
        self._ids = {by_name[name]: f"s{number}-{at}" for at, name in enumerate(in_name_order(by_name))}
        # The problems are sorted by severity, so the worst on each port is kept.
        self._marks = {end: problem.finding.severity for problem in reversed(review.problems) for end in problem.ends}
        self._marked_ports: dict[Node, list[int]] = defaultdict(list)
        for node, port in self._marks:
            self._marked_ports[node].append(port)
        self.direct_links = [link for link in self._fabric.links if SWITCH not in (link.a.node.kind, link.b.node.kind)]

    def places(self, ends: Sequence[End]) -> str:
        """The ids of the switches that a finding is about."""
        return " ".join(dict.fromkeys(self._ids[end.node] for end in ends if end.node in self._ids))

    @property
    def rows(self) -> list[Row]:
        """From the top level down."""
        levels: dict[int, list[Box | None]] = defaultdict(list)
        for switch in (switch for switch in self._ids if switch not in self._layout.rails):
            levels[switch.level].append(self._box(switch))
        rows = [Row(self._title(level), levels[level]) for level in sorted(levels, reverse=True) if level]
        return [*rows, *self._rail_rows(), *([Row(self._title(0), levels[0])] if levels[0] else [])]

    def _title(self, level: int) -> str:
        if not level and self._layout.rails:
            return "Other leaves"
        return _LEVEL_TITLES[level] if level < len(_LEVEL_TITLES) else f"Level {level}"

    def _rail_rows(self) -> list[Row]:
        """A row for each rail, and a column for each group of hosts."""
        rails, columns = self._layout.rails, dict[tuple[frozenset[Node], int], dict[object, Node]]()
        for leaf in (switch for switch in self._ids if switch in rails):
            group, copy = self._layout.groups[leaf], 0
            while rails[leaf] in columns.setdefault((group, copy), {}):
                copy += 1
            columns[group, copy][rails[leaf]] = leaf
        slots = sorted(set(rails.values()), key=lambda slot: (str(slot[0]).zfill(8), slot[1]))
        all_columns = list(columns.values())
        return [
            Row(
                f"Rail {self._layout.slot_names[slot]}",
                [
                    self._box(column[slot]) if slot in column else None
                    for column in all_columns[start:][:_LEAVES_ACROSS]
                ],
                number,
            )
            for start in range(0, len(all_columns), _LEAVES_ACROSS)
            for number, slot in enumerate(slots)
        ]

    def _box(self, switch: Node) -> Box:
        ports = sorted({*switch.links, *self._marked_ports[switch]} - {0})
        marks = {self._marks[End(switch, port)] for port in self._marked_ports[switch]}
        worst = next((severity for severity in ("error", "warning", "info") if severity in marks), "")
        cells = [self._cell(End(switch, port)) for port in ports]
        return Box(self._ids[switch], switch.name, guid_text(switch.guid) or "", worst, cells)

    def _cell(self, end: End) -> Cell:
        mark, peer, link = self._marks.get(end, ""), end.peer, end.link
        if not (peer and link):
            return Cell(f"port {end.port}: {'no answer' if end in self._fabric.silent else 'no link'}", f"free {mark}")
        title = f"port {end.port}: {peer}" + (f", {link.rate}" if link.rate else "")
        if peer.node.kind == SWITCH:
            return Cell(title, f"up {mark}".strip(), self._ids[peer.node])
        guids = filter(None, map(guid_text, {peer.node.guid, peer.key[0]}))
        return Cell(title, mark, "", " ".join(sorted(guids)))
