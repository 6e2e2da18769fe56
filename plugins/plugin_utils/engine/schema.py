"""The JSON Schema of the variables, for editors. It describes the usual spellings; `linkup check` has the last word."""

from typing import Any

from ..core.inventory import PREFIX
from .settings import AllSettings

_JINJA = {"type": "string", "pattern": "\\{[{%]"}
# Pydantic leaves its own names on a bound that comes after a validator, and editors would pass over them.
_KEYWORDS = {"ge": "minimum", "le": "maximum"}


def variables_schema() -> dict[str, Any]:
    schema = _lenient(AllSettings.model_json_schema())
    variables = {
        PREFIX + name: {"description": AllSettings.model_fields[name].description, **shape}
        for name, shape in schema["properties"].items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Linkup's variables, in a group_vars or host_vars file",
        "type": "object",
        "properties": variables,
        "$defs": schema.get("$defs", {}),
    }


def _lenient(node: Any) -> Any:
    """Wherever a list is expected, one item will do, and a template for any item or value."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    shape = {_KEYWORDS.get(key, key): _lenient(value) for key, value in node.items()}
    if "properties" in shape:
        shape["properties"] = {name: _or_template(each) for name, each in shape["properties"].items()}
    if shape.get("type") == "array" and "items" in shape:
        return {"anyOf": [{**shape, "items": _or_template(shape["items"])}, shape["items"]]}
    return shape


def _or_template(shape: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [shape, _JINJA]}
