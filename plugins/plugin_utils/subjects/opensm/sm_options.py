"""The value of rdma_sm_options: any option of opensm.conf, spelt as opensm needs it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.secret import Secret, hide_keys
from ....module_utils.subjects.opensm import layouts
from ....module_utils.subjects.opensm.options import REPEATED, is_secret, misspelt_key, number

# opensm cuts a line after 1,022 bytes.
LONGEST_VALUE = 900

Value = str | Secret

# These take a word, and YAML reads the word "off" as a boolean.
_TAKE_OFF = ("console", "part_enforce")
# YAML reads 1:10 as the number 70.
_PAIRS = re.compile("qos_.*vlarb_.*|cc_cct|.*_return_delay")
_OWN_PARTITION_FILES = [f"{directory}/partitions.conf" for directory in layouts.DIRECTORIES]


def _parse(value: object) -> dict[str, list[Value]]:
    """No error quotes a value, or a name that is not one: a key may be anywhere in a mistyped mapping."""
    if not isinstance(value, Mapping):
        raise InvalidValue("is not a mapping; write one as {routing_engine: ftree}")
    parsed: dict[str, list[Value]] = {}
    for position, (written, given) in enumerate(value.items(), 1):
        name = _name(written, position)
        if name in parsed:
            raise InvalidValue(f"{name} is given twice; keep one")
        items = [item for item in (given if isinstance(given, list) else [given]) if item is not None]
        if given == []:
            parsed[name] = []
        elif items and is_secret(name):
            parsed[name] = [_key(name, items)]
        elif (words := [_spell(name, item) for item in items]) and not _is_left_to_linkup(name, words[-1]):
            parsed[name] = [*words] if REPEATED.fullmatch(name) else [_one_line(name, ",".join(words))]
    return parsed


def _name(written: object, position: int) -> str:
    name = str(written).strip().lower().replace("-", "_")
    if not re.fullmatch("[a-z][a-z0-9_]{1,80}", name) or re.search("0x[0-9a-f]|[0-9]{4}", name):
        start = re.match("[a-z_]{0,40}", name)
        begins = f" ({start[0]}...)" if start and start[0] else ""
        raise InvalidValue(f"entry {position}{begins} is not the name of an opensm option; write name: value")
    if meant := misspelt_key(name):
        raise InvalidValue(f"{name} is not an opensm option; did you mean {meant}?")
    return name


def _key(name: str, items: list[object]) -> Secret:
    text = _spell(name, items[0]) if len(items) == 1 and isinstance(items[0], int | str) else ""
    parsed = number(text)
    if parsed is None or parsed >= 2**64:
        raise InvalidValue(f"{name} is not a key; write one number of at most 64 bits, in hex with 0x and in quotes")
    return Secret(text)


def plain_options(given: Mapping[str, list[Value]]) -> dict[str, list[str]]:
    """Without the keys, and without the options that were dropped with []."""
    plain = {name: [value for value in values if isinstance(value, str)] for name, values in given.items()}
    return {name: values for name, values in plain.items() if values}


def key_options(given: Mapping[str, list[Value]]) -> dict[str, Secret]:
    return {name: value for name, values in given.items() for value in values if isinstance(value, Secret)}


def _spell(name: str, value: object) -> str:
    if value is False and name in _TAKE_OFF:
        return "off"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and not _PAIRS.fullmatch(name):
        return f"{value:#018x}" if value >= 2**32 else str(value)
    if not isinstance(value, str):
        raise InvalidValue(f"{name} was not read as text or a whole number; put its value in quotes")
    text = value.strip()
    return text.upper() if text.lower() in ("true", "false") else _one_line(name, text)


def _one_line(name: str, text: str) -> str:
    if not re.fullmatch("[ -~]+", text) or "#" in text or len(text) > LONGEST_VALUE:
        raise InvalidValue(f"{name} must be one line of 1 to {LONGEST_VALUE} ASCII characters, with no #")
    if hide_keys(text) != text:
        raise InvalidValue(f"the value of {name} holds a key; give that a line of its own, as m_key: KEY")
    return text


def parse_prefix(value: object) -> int:
    prefix = number(str(value).strip())
    if not prefix or prefix >= 0xFF << 56:
        raise InvalidValue('the subnet prefix is not valid; write 64 bits in hex, as in "0xfe80000000000001"')
    return prefix


def _is_left_to_linkup(name: str, text: str) -> bool:
    """Such options are in every file that `opensm -c` wrote, so they are passed over where they can do no harm."""
    if name == "guid" and number(text) != 0:
        raise InvalidValue("guid would bind every instance to one port; choose ports with rdma_sm_ports")
    if name == "sm_priority" and number(text) not in range(16):
        raise InvalidValue("sm_priority is not a priority; choose one from 0 to 15")
    if name == "subnet_prefix":
        parse_prefix(text)
    # Whether opensm forks is the unit's business.
    return name in ("guid", "daemon") or (name == "partition_config_file" and text in _OWN_PARTITION_FILES)


_AS_WRITTEN = {
    "type": "object",
    "additionalProperties": {"type": "array", "items": {"type": ["string", "integer", "boolean"]}},
}
SmOptions = Annotated[dict[str, list[Any]], BeforeValidator(_parse), WithJsonSchema(_AS_WRITTEN)]
