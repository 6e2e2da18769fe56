"""Reads a cabling plan: ibdiagnet's .topo file, or a point-to-point sheet as CSV or Excel."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .....module_utils.base.finding import InvalidValue
from .plan import CablingPlan, PlannedCable, PlannedPort

_TOPO_SYSTEM = re.compile(r"(\S+)\s+(\S+)(?:\s+CFG\s*:.*)?")
_TOPO_CABLE = re.compile(r"(\S+?)\s*-(?:[\w.]+-)*>\s*(\S+)\s+(\S+)\s+(\S+)")
_HAS_TOPO_CABLE = re.compile(
    r"^[ \t]*[\w/]+[ \t]*-(?:[\w.]+-)*>[ \t]*\S+[ \t]+\S+[ \t]+\S+[ \t]*(#|\r?$)", re.MULTILINE
)

_NAME_WORDS = {"name", "node", "device", "host", "hostname", "switch", "system", "server", "leaf", "spine"}
_SIDE_WORDS = {"source", "src", "destination", "dest", "dst", "from", "to", "local", "remote", "peer", "target"}
_PORT_WORDS = {"port", "interface"}
_CARD_WORDS = {"hca", "adapter", "nic", "card"}
_OTHER_WORDS = {"type", "speed", "location", "model", "cable", "label", "role", "description", "guid", "serial"}
_NOTHING = {"", "-", "--", "n/a", "na", "none", "spare", "unused", "empty", "reserved", "tbd"}
# What a spreadsheet makes of the port 1/3.
_DATE = re.compile(r"[0-9]{1,2}[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3}-[0-9]{2}|.*\b(?:19|20)[0-9]{2}\b.*")
_MONTH = re.compile("jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz]|(?:19|20)[0-9]{2}", re.IGNORECASE)

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_LARGEST_SHEETS = 2**29

Row = tuple[str, Sequence[str]]


class _Side(NamedTuple):
    """The columns of one end of the cables."""

    name: int
    port: int
    card: int | None = None


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", _OLD_EXCEL))


def read_text_plan(source: str, text: str) -> CablingPlan:
    return _plan(
        source, _topo_cables(source, text) if _HAS_TOPO_CABLE.search(text) else _cables(_csv_rows(source, text))
    )


def read_workbook(source: str, content: bytes) -> CablingPlan:
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > _LARGEST_SHEETS:
            raise ValueError("it is too large")
        # openpyxl warns of each feature that it does not keep.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            tables = [
                [
                    (f"{source}, sheet {sheet.title}, row {number}", list(map(_cell_text, row)))
                    for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
                ]
                for sheet in sheets
                if sheet.sheet_state == "visible"
            ]
    # openpyxl lets through the errors of zipfile, of the XML parser and of its own lookups.
    except Exception as error:
        raise InvalidValue(f"{source}: cannot read this workbook ({error}). Save it as .xlsx or as CSV.") from error
    return _plan(source, (cable for rows in tables for cable in _cables(rows)))


def _plan(source: str, cables: Iterable[PlannedCable]) -> CablingPlan:
    if found := list(cables):
        return CablingPlan("the plan", found)
    raise InvalidValue(
        f"{source}: no cable found. A plan is a .topo file of ibdiagnet, or a sheet with a device and a port column "
        "for each end, such as A-Node, A-Port, Z-Node, Z-Port. To compare with a dump, use its --json as --baseline."
    )


def _topo_cables(source: str, text: str) -> Iterator[PlannedCable]:
    system = None
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw[:1000].partition("#")[0].strip()
        if (found := _TOPO_CABLE.fullmatch(line)) and system:
            ends = _topo_port(system[1], system[2], found[1]), _topo_port(*found.groups()[1:])
            yield PlannedCable(*ends, f"{source}:{number}")
        elif line and (">" in line or not (system := _TOPO_SYSTEM.fullmatch(line))):
            problem = 'is neither a system, as "MQM8700 leaf01", nor its cable, as "P1 -> HCA_1 node01 U1/P1"'
            raise InvalidValue(f"{source}:{number}: {line[:60]!r} {problem}")


def _topo_port(system_type: str, name: str, label: str) -> PlannedPort:
    is_host = system_type.upper().startswith(("HCA", "MHG", "MT2", "MCX"))
    return PlannedPort(name, label, False if is_host else None)


def _csv_rows(source: str, text: str) -> list[Row]:
    start = text[:20000]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t|", key=start.count))
    try:
        return [(f"{source}:{reader.line_num}", [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidValue(f"{source}:{reader.line_num}: {error}") from error


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat()[:10] if isinstance(value, datetime.date) else "" if value is None else str(value).strip()


def _cables(rows: Sequence[Row]) -> Iterator[PlannedCable]:
    """Passes over titles, notes, spare ports and repeated headings."""
    filled = [cells for _, cells in rows if any(cells)]
    has_no_heading = all(len(cells) == 4 and re.search("[0-9]", cells[1]) for cells in filled)
    sides = [_Side(0, 1), _Side(2, 3)] if has_no_heading else []
    above = ["", ""]
    for place, cells in rows:
        if heading := _heading(cells, is_first=not sides):
            sides, above = heading, ["", ""]
        if heading or not sides or (cells and cells[0].startswith("#")):
            continue
        names, labels = [_cell(cells, side.name) for side in sides], [_label(cells, side) for side in sides]
        # A merged cell has its value only in its first row.
        blank = [not _raw(cells, side.name) for side in sides]
        names = [
            last if is_blank and label else name
            for name, last, label, is_blank in zip(names, above, labels, blank, strict=True)
        ]
        above = [name or last for name, last in zip(names, above, strict=True)]
        ports = [_raw(cells, side.port) + _raw(cells, side.card) for side in sides]
        if all(re.search("[0-9]", name) for name in names) and not any(ports):
            raise InvalidValue(
                f"{place}: the cable from {names[0]} to {names[1]} has no port at either end; "
                "add one, or start the row with #"
            )
        if not (all(names) and any(labels)):
            continue
        for name, label in zip(names, labels, strict=True):
            if _DATE.fullmatch(label) and _MONTH.search(label):
                raise InvalidValue(
                    f"{place}: the port of {name} has become the date {label}; format its column as text"
                )
        yield PlannedCable(PlannedPort(names[0], labels[0]), PlannedPort(names[1], labels[1]), place)


def _heading(cells: Sequence[str], *, is_first: bool) -> list[_Side]:
    """Empty if the row is no heading."""
    if sum("port" in cell.lower() or "interface" in cell.lower() or "hca" in cell.lower() for cell in cells) < 2:
        return []
    sides = _sides_by_place(cells)
    if len(sides) < 2:
        sides = _sides_by_words(cells)
    # A row such as "leaf01, Port 3, node07, HCA-1" has the same words.
    is_data = any(re.search("[0-9]", cells[column]) for side in sides for column in (side.name, side.port))
    is_numbered_heading = [re.sub(r"\D", "", cells[column]) for side in sides for column in side[:2]] == list("1122")
    return sides[:2] if len(sides) >= 2 and (not is_data or (is_numbered_heading and is_first)) else []


def _words(cell: str) -> set[str]:
    return set(re.findall("[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).lower()))


def _sides_by_words(cells: Sequence[str]) -> list[_Side]:
    """Pairs "Z-Port" with "Z-Node", and "Leaf port" with "Leaf", wherever they stand."""
    columns = [(at, words) for at, words in enumerate(map(_words, cells)) if not words & _OTHER_WORDS]
    sides = []
    for port, words in columns:
        side = words - _PORT_WORDS
        own = [(at, other - side) for at, other in columns if side != words and side and side <= other]
        names = [at for at, rest in own if rest <= _NAME_WORDS]
        cards = [at for at, rest in own if rest and rest <= _CARD_WORDS]
        if len(names) == 1:
            sides.append(_Side(names[0], port, *cards[:1]))
    return sides


def _sides_by_place(cells: Sequence[str]) -> list[_Side]:
    """Pairs each port column with the device column to its left."""
    sides, name, card, is_named = [], None, None, False
    for at, cell in enumerate(cells):
        words = _words(cell)
        if words & _OTHER_WORDS:
            continue
        if words & _PORT_WORDS:
            if name is not None:
                sides.append(_Side(name, at, card))
            name, card, is_named = None, None, False
        elif words & _CARD_WORDS:
            card = at
        elif words & _NAME_WORDS or (words & _SIDE_WORDS and not is_named):
            if card is not None and name is not None:
                sides.append(_Side(name, card))
            name, card, is_named = at, None, bool(words & _NAME_WORDS)
    if card is not None and name is not None:
        sides.append(_Side(name, card))
    return sides


def _raw(cells: Sequence[str], column: int | None) -> str:
    return cells[column][:200] if column is not None and column < len(cells) else ""


def _cell(cells: Sequence[str], column: int | None) -> str:
    text = _raw(cells, column)
    return "" if text.lower() in _NOTHING else text


def _label(cells: Sequence[str], side: _Side) -> str:
    return "/".join(filter(None, (_cell(cells, side.card), _cell(cells, side.port))))
