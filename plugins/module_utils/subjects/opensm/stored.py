"""The format number of the JSON files that Linkup keeps on SM hosts."""

import json
from typing import Optional

from ...base.finding import WHOLE_HOST, Finding, Refusal

FORMAT = 1


def is_newer(text: Optional[str]) -> bool:
    """Whether a newer Linkup wrote this. False for a damaged file."""
    try:
        return bool(json.loads(text or "")["format"] > FORMAT)
    except (ValueError, KeyError, TypeError):
        return False


def refuse_newer(path: str, text: Optional[str]) -> None:
    if is_newer(text):
        seen, fix = f"a newer Linkup wrote {path}", "upgrade Linkup on the controller"
        raise Refusal(Finding("sm-file-foreign", WHOLE_HOST, seen, f"format {FORMAT}", fix))
