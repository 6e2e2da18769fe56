"""The JSON Schema of the variables, for editors. It describes the usual spellings; `linkup check` has the last word."""

from typing import Any

from .model import PREFIX, Settings

_JINJA = {"type": "string", "pattern": "\\{\\{"}


def variables_schema() -> dict[str, Any]:
    schema = _lenient(Settings.model_json_schema())
    variables = {
        PREFIX + name: {"description": Settings.model_fields[name].description, "anyOf": [shape, _JINJA]}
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
    """Wherever a list is expected, one item will do."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    shape = {key: _lenient(value) for key, value in node.items()}
    return {"anyOf": [shape, shape["items"]]} if shape.get("type") == "array" and "items" in shape else shape
