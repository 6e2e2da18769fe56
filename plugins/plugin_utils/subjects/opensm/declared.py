"""The type of rdma_port_guids."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.identifiers import parse_guid
from ....module_utils.devices.port_options import parse_port_name

_GUIDS = {"type": "array", "items": {"type": "string"}}
_SCHEMA = {
    "type": "array",
    "items": {"anyOf": [{"type": "string"}, {"type": "object", "additionalProperties": _GUIDS}]},
}


def _items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list | tuple) else [value]) if item is not None]


def _named_guids(value: Any) -> Iterator[tuple[str, str | None]]:
    for item in _items(value):
        if isinstance(item, dict):
            yield from ((parse_guid(guid), parse_port_name(name)) for name in item for guid in _items(item[name]))
        else:
            yield parse_guid(item), None


def _parse(value: Any) -> dict[str, str | None]:
    names: dict[str, str | None] = {}
    for guid, name in _named_guids(value):
        if names.setdefault(guid, name) != name:
            raise InvalidValue(f"{guid} is given twice, and a port has one name; keep one")
    return names


# Written as GUIDs, or as names of rdma_ports with their GUIDs. Read as each GUID's name, if it has one.
DeclaredGuids = Annotated[dict[str, str | None], BeforeValidator(_parse), WithJsonSchema(_SCHEMA)]
