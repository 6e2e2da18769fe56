"""The reference pages of the manual."""

import textwrap
from collections.abc import Iterator

import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import PREFIX
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS

from . import GENERATED
from .describe import VARIABLES, Key


def files() -> dict[str, str]:
    pages = {"docs/faults.md": _faults(), "docs/variables.md": _variables()}
    return {name: "\n\n".join((f"<!-- {GENERATED} -->", *blocks)) + "\n" for name, blocks in pages.items()}


def _faults() -> Iterator[str]:
    yield "# Faults"
    yield _paragraph(
        "Every finding has one of these codes, listed from the lowest layer up. The finding itself says what was seen "
        "on the host and gives the fix. `linkup explain CODE` prints the same text as this page."
    )
    for fault in FAULTS.values():
        yield f"## {fault.code}"
        yield _paragraph(fault.meaning)
        if fault.hides:
            yield _paragraph("Hides: " + ", ".join(f"[{code}](#{code})" for code in fault.hides) + ".")


def _variables() -> Iterator[str]:
    yield "# Variables"
    yield _paragraph(
        "All are optional. Where a list is expected, you may write a single item. "
        "[The inventory](inventory.md) says where to put the variables, and which other spellings are accepted."
    )
    for name, variable in VARIABLES.items():
        yield f"## {PREFIX}{name}"
        yield _paragraph(variable.description)
        yield f"- Takes: {variable.type}\n- Default: {variable.default}"
        if variable.keys:
            yield "\n".join(["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *map(_row, variable.keys)])
        for example in variable.examples:
            yield f"```yaml\n{_yaml(PREFIX + name, example)}```"


def _row(key: Key) -> str:
    cells = (f"`{key.path}`", key.type, key.default, key.description)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _yaml(name: str, value: object) -> str:
    style = None if isinstance(value, list | dict) else False
    return yaml.safe_dump({name: value}, default_flow_style=style, sort_keys=False, width=120)


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)
