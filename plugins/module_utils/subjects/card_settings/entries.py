"""Parses the entries of rdma_card_settings, and of the module's `cards` option, in any unambiguous spelling."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...base.finding import InvalidValue
from ...devices.mstconfig import label_in, number_in
from ...devices.port_options import given_keys, parse_requests
from ...devices.selection import Match
from ...maintenance.policies import parse_choice

KEEP = "keep"
DEFAULT = "default"

_BOOLEANS = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}
_LARGEST = 2**32 - 1
_MOST_ELEMENTS = 256


class Value(NamedTuple):
    """A number, a label in lower case, or both. Only the card knows the number of a label."""

    number: Optional[int]
    label: Optional[str] = None

    def fits(self, cell: Optional[str]) -> bool:
        """Whether a value that mstconfig has printed is this one."""
        return cell is not None and self.number in (None, number_in(cell)) and self.label in (None, label_in(cell))

    @property
    def argument(self) -> str:
        """For mstconfig, which reads the digits of a few settings as hex."""
        return self.label or (f"{self.number:#x}" if (self.number or 0) > 9 else str(self.number))

    @property
    def in_full(self) -> str:
        """The spelling that is parsed as this value again."""
        return f"{self.label}({self.number})" if self.label and self.number is not None else str(self)

    def __str__(self) -> str:
        return self.label or str(self.number)


class Entry(NamedTuple):
    """Names are in upper case, with one for each element of an array."""

    match: Match
    settings: Dict[str, Value]
    others: Optional[str] = None
    allow: Tuple[str, ...] = ()


def parse_entries(entries: Sequence[object]) -> List[Entry]:
    parsed = []
    for position, entry in enumerate(entries):
        try:
            given = given_keys(entry, Entry._fields)
            match = parse_requests([{"match": given.get("match")}])[0].match
            others = parse_others(given["others"]) if "others" in given else None
            parsed.append(
                Entry(match, parse_settings(given.get("settings", {})), others, parse_names(given.get("allow", ())))
            )
        except InvalidValue as error:
            raise InvalidValue(f"cards[{position}]: {error}") from None
    return parsed


def parse_others(value: object) -> str:
    return parse_choice(value, KEEP, DEFAULT)


def parse_names(value: object) -> Tuple[str, ...]:
    names = value if isinstance(value, (list, tuple)) else [value]
    return tuple(element for name in names for element in _elements(name))


def parse_settings(value: object) -> Dict[str, Value]:
    if not isinstance(value, Mapping):
        raise InvalidValue(f"{value!r} is not a mapping of settings; write one as {{KEEP_IB_LINK_UP: true}}")
    settings = {}
    for written, given in value.items():
        for name, each in _pairs(_elements(written), given):
            if name in settings:
                raise InvalidValue(f"{name} is given twice; keep one")
            settings[name] = _parse_value(name, each)
    return settings


def _pairs(names: List[str], given: object) -> List[Tuple[str, object]]:
    if not isinstance(given, (list, tuple)):
        return [(name, given) for name in names]
    if "[" not in names[0]:
        names = [f"{names[0]}[{index}]" for index in range(len(given))] or names
    if len(names) != len(given):
        raise InvalidValue(f"{names[0]} has a list of {len(given)} values; give one value, or one for each element")
    return list(zip(names, given))


def _elements(written: object) -> List[str]:
    match = re.fullmatch(r"([A-Z][A-Z0-9_]*)(?:\[([0-9]{1,3})(?:\.\.([0-9]{1,3}))?\])?", str(written).strip().upper())
    if match is None:
        raise InvalidValue(
            f"{written!r} is not a setting's name; write it as mstconfig does: NAME, NAME[2] or NAME[2..3]"
        )
    name, first, last = match.groups()
    indexes = range(int(first), int(last or first) + 1) if first else None
    if indexes is not None and not 0 < len(indexes) <= _MOST_ELEMENTS:
        raise InvalidValue(f"{written} is no range of elements; write the lower index first")
    return [f"{name}[{index}]" for index in indexes] if indexes else [name]


def _parse_value(name: str, value: object) -> Value:
    text = str(value).strip().lower() if isinstance(value, (str, int)) else ""
    if text in _BOOLEANS:
        return Value(_BOOLEANS[text], "true" if _BOOLEANS[text] else "false")
    if re.fullmatch("0[0-9]+", text):
        raise InvalidValue(f"{name}: {text} could be octal or decimal; write it without the leading 0")
    number = (
        number_in(text) if re.fullmatch(r"(0x[0-9a-f]{1,16}|[0-9]{1,20}|\w+\([0-9]{1,20}\))", text, re.ASCII) else None
    )
    if number is not None and number <= _LARGEST:
        return Value(number, label_in(text))
    if number is None and not text.isdigit() and re.fullmatch(r"\w{1,80}", text, re.ASCII):
        return Value(None, text)
    advice = f"write true, false, a whole number from 0 to {_LARGEST}, or a name that mstconfig prints"
    raise InvalidValue(f"{name}: {value!r} is not a value; {advice}")
