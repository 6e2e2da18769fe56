"""Reads what mstconfig and MFT's mlxconfig print, which is the same."""

import re
from typing import List, NamedTuple, Optional

from ..base.commands import Output

PROGRAMS = ("mstconfig", "mlxconfig")
NUMBERS = {"ib": "1", "eth": "2", "auto": "3"}


class LinkType(NamedTuple):
    """ConnectX-3 does not tell `current`."""

    connector: int
    current: Optional[str]
    next_boot: Optional[str]


def read_link_types(output: Output) -> Optional[List[LinkType]]:
    """Empty for a card of one protocol, and None if the tool did not say."""
    header = re.search("^Configurations:(.*)$", output.stdout, re.MULTILINE)
    if header is None:
        return None
    # Titles do not line up with their values, and a row's * does not mean that anything is pending.
    titles = re.findall("Default|Current|Next Boot", header.group(1))
    modes = {number: mode for mode, number in NUMBERS.items()}
    found = []
    for connector, cells in re.findall(r"\bLINK_TYPE_P([0-9])[ \t]+(.*)", output.stdout):
        row = dict(zip(titles, map(modes.get, re.findall(r"\(([0-9]+)\)", cells))))
        found.append(LinkType(int(connector), row.get("Current"), row.get("Next Boot")))
    # A query can fail on an unrelated setting after it has printed these rows.
    return found if found or (output.ok and "-E-" not in output.stdout) else None
