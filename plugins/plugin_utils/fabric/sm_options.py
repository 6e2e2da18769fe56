"""The value of rdma_sm_options: any option of opensm.conf, spelt as opensm needs it."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from ...module_utils.finding import InvalidValue
from ...module_utils.opensm import layouts
from ...module_utils.opensm.options import number

# opensm cuts a line after 1,022 bytes.
LONGEST_VALUE = 900

# These take a word, and YAML reads the word "off" as a boolean.
_TAKE_OFF = ("console", "part_enforce")
# These take one line for each service level.
_REPEATED = re.compile("cc_ca_cong_setting_(ccti_timer|ccti_increase|trigger_threshold|ccti_min)")
# YAML reads 1:10 as the number 70.
_PAIRS = re.compile("qos_.*vlarb_.*|cc_cct|.*_return_delay")
_OWN_PARTITION_FILES = [f"{folder}/partitions.conf" for folder in layouts.FOLDERS]


def _parse(value: object) -> dict[str, list[str]]:
    if not isinstance(value, Mapping):
        raise InvalidValue(f"{value!r:.80} is not a mapping; write one as {{routing_engine: ftree}}")
    parsed: dict[str, list[str]] = {}
    for written, given in value.items():
        name = str(written).strip().lower().replace("-", "_")
        if not re.fullmatch("[a-z][a-z0-9_]{1,80}", name):
            raise InvalidValue(f"{written!r:.80} is not the name of an opensm option")
        if name in parsed:
            raise InvalidValue(f"{name} is given twice; keep one")
        items = given if isinstance(given, list) else [given]
        words = [_spell(name, item) for item in items if item is not None]
        if words and not _is_left_to_linkup(name, words[-1]):
            parsed[name] = words if _REPEATED.fullmatch(name) else [_one_line(name, ",".join(words))]
    return parsed


def _spell(name: str, value: object) -> str:
    if value is False and name in _TAKE_OFF:
        return "off"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and not _PAIRS.fullmatch(name):
        return f"{value:#018x}" if value >= 2**32 else str(value)
    if not isinstance(value, str):
        raise InvalidValue(f"{name} was read as {value!r:.80}; put its value in quotes")
    text = value.strip()
    return text.upper() if text.lower() in ("true", "false") else _one_line(name, text)


def _one_line(name: str, text: str) -> str:
    if not re.fullmatch("[ -~]+", text) or "#" in text or len(text) > LONGEST_VALUE:
        raise InvalidValue(f"{name} must be one line of 1 to {LONGEST_VALUE} ASCII characters, with no #")
    return text


def _is_left_to_linkup(name: str, text: str) -> bool:
    """Such options are in every file that `opensm -c` wrote, so they are passed over where they can do no harm."""
    if name == "guid" and number(text) != 0:
        raise InvalidValue("guid would bind every instance to one port; choose ports with rdma_sm_ports")
    if name == "sm_priority" and number(text) not in range(16):
        raise InvalidValue(f"sm_priority is {text}; choose one from 0 to 15")
    # Whether opensm forks is the unit's business.
    return name in ("guid", "daemon") or (name == "partition_config_file" and text in _OWN_PARTITION_FILES)


_AS_WRITTEN = {
    "type": "object",
    "additionalProperties": {"type": "array", "items": {"type": ["string", "integer", "boolean"]}},
}
SmOptions = Annotated[dict[str, list[str]], BeforeValidator(_parse), WithJsonSchema(_AS_WRITTEN)]
