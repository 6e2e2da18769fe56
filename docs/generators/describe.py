"""Each variable's type, values, default, keys and examples in words, from its model's JSON Schema."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings

Node = dict[str, Any]

_SCHEMA = AllSettings.model_json_schema()
_WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}
_MAPPING = "mapping with the keys below"
_PLURALS = {"text": "texts", "whole number": "whole numbers", _MAPPING: "mappings with the keys below"}


class Key(NamedTuple):
    """`path` has dots for a key inside another, as in match.pci."""

    path: str
    type: str
    default: str
    description: str


class Variable(NamedTuple):
    description: str
    type: str
    default: str
    keys: list[Key]
    examples: list[Any]

    @property
    def summary(self) -> str:
        """For a page that has no table of the keys."""
        keys = ", ".join(key.path for key in self.keys if "." not in key.path)
        return f"Takes: {self.type}. Default: {self.default}.".replace("`", "").replace("keys below", f"keys {keys}")


def _choices(node: Node) -> Iterator[Node]:
    """The alternatives of a type, with references followed and without null."""
    if "$ref" in node:
        yield from _choices(_SCHEMA["$defs"][node["$ref"].rpartition("/")[2]])
    elif "anyOf" in node:
        # A bound that comes after a validator stands beside the alternatives.
        beside = {key: value for key, value in node.items() if key != "anyOf"}
        yield from (choice for each in node["anyOf"] for choice in _choices(beside | each))
    elif node.get("type") != "null":
        yield node


def _type(node: Node) -> str:
    return ", or ".join(dict.fromkeys(map(_one_type, _choices(node))))


def _one_type(node: Node) -> str:
    if values := node.get("enum") or ([node["const"]] if "const" in node else []):
        *others, last = (f"`{value}`" for value in values)
        return f"{', '.join(others)} or {last}" if others else last
    if node.get("type") == "array":
        item = _type(node.get("items", {}))
        return f"list of ({item})" if ", or " in item else f"list of {_PLURALS.get(item, item)}"
    if node.get("type") == "object":
        return _MAPPING if "properties" in node else "mapping"
    if node.get("format") == "path":
        return "path"
    return _WORDS.get(node.get("type", ""), "any value") + _bounds(node)


def _bounds(node: Node) -> str:
    least, most = node.get("minimum", node.get("ge")), node.get("maximum", node.get("le"))
    if least is not None:
        return f" from {least:g}" + ("" if most is None else f" to {most:g}")
    above = node.get("exclusiveMinimum", node.get("gt"))
    return ("" if above is None else f" above {above:g}") + ("" if most is None else f" up to {most:g}")


def _default(value: Any) -> str:
    if value is None or value in ([], {}):
        return "not set"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _keys(node: Node, prefix: str = "") -> Iterator[Key]:
    for choice in _choices(node):
        for inner in (choice.get("items"), choice.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from _keys(inner, prefix)
        for name, key in choice.get("properties", {}).items():
            default = "required" if name in choice.get("required", ()) else _default(key.get("default"))
            yield Key(prefix + name, _type(key), default, key.get("description", ""))
            yield from _keys(key, f"{prefix}{name}.")


def _variable(name: str) -> Variable:
    field, node = AllSettings.model_fields[name], _SCHEMA["properties"][name]
    default = _default(to_jsonable_python(field.get_default(call_default_factory=True)))
    keys = list(dict.fromkeys(_keys(node)))
    return Variable(field.description or "", _type(node), default, keys, field.examples or [])


VARIABLES = {name: _variable(name) for name in AllSettings.model_fields}
