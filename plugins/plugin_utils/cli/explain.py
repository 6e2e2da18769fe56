"""linkup explain"""

import textwrap
from typing import Annotated

import typer

from .common import BadInput


def _complete(start: str) -> list[str]:
    from ..registry import FAULTS

    return [code for code in FAULTS if code.startswith(start)]


def explain(
    code: Annotated[
        str | None, typer.Argument(help="A finding's code. Default: list them.", autocompletion=_complete)
    ] = None,
) -> None:
    """Explain a finding."""
    from ..core.variable_types import suggestion
    from ..registry import FAULTS

    if code is None:
        print("\n".join(FAULTS))
        return
    fault = FAULTS.get(code.strip().lower().replace("_", "-"))
    if fault is None:
        near = suggestion(code, FAULTS)
        raise BadInput(
            f"{code} is not a finding's code; " + (f"did you mean {near}?" if near else "linkup explain lists them.")
        )
    hides = [f"These follow from it, and are not reported beside it: {', '.join(fault.hides)}."] if fault.hides else []
    paragraphs = (textwrap.fill(text, 80, break_on_hyphens=False) for text in (fault.code, fault.meaning, *hides))
    print("\n\n".join(paragraphs))
