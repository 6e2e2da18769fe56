"""Writes the pages of the manual that come from the code: python docs/generate.py"""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import to_jsonable_python

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import PREFIX
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS

GENERATED = "<!-- Written by `make docs` from the code. -->"


def faults_page() -> Iterator[str]:
    yield "# Faults"
    yield (
        "Every finding has one of these codes, listed from the lowest layer up. The finding itself says what was seen "
        "on the host and gives the fix. `linkup explain CODE` prints the same text as this page."
    )
    for fault in FAULTS.values():
        yield f"## {fault.code}"
        yield fault.meaning
        if fault.hides:
            yield "Hides: " + ", ".join(f"[{code}](#{code})" for code in fault.hides) + "."


def variables_page() -> Iterator[str]:
    yield "# Variables"
    yield "All are optional. [The inventory](inventory.md) says how they may be written, and where."
    for name, field in AllSettings.model_fields.items():
        default = to_jsonable_python(field.get_default(call_default_factory=True))
        yield f"## {PREFIX}{name}"
        yield (field.description or "") + ("" if default in (None, [], {}) else f" Default: `{json.dumps(default)}`.")


def pages() -> dict[str, str]:
    return {
        name: "\n\n".join(textwrap.fill(text, 120, break_on_hyphens=False) for text in (GENERATED, *page)) + "\n"
        for name, page in (("faults.md", faults_page()), ("variables.md", variables_page()))
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
