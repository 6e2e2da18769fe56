"""Reads the stored settings, and the program and units that apply them again."""

import json
import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.files import STATE_DIRECTORY
from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import Links, Texts

FORMAT = 1
STORED = f"{STATE_DIRECTORY}/reapply.json"
PROGRAM = "/usr/local/sbin/linkup-reapply"
UNITS = ("linkup-reapply.service", "linkup-reapply.path")
SERVICE_FILE, PATH_FILE = (f"/etc/systemd/system/{unit}" for unit in UNITS)
RULE_FILE = "/etc/udev/rules.d/99-linkup-reapply.rules"
FILES = (STORED, SERVICE_FILE, PATH_FILE, RULE_FILE)
ENABLING_LINKS = tuple(f"/etc/systemd/system/multi-user.target.wants/{unit}" for unit in UNITS)
# The program is a zip file, and this starts the name of its last member. A file that was cut short lacks it.
SOURCE_MARK = "source-"

_SOURCE = SOURCE_MARK + "[0-9a-f]{64}"
ROWS = (Texts(FILES), Links(ENABLING_LINKS), Texts((PROGRAM,), lines=_SOURCE, tail=256, binary=True))


class Entry(NamedTuple):
    """One subject's settings. `options` go to the function `reapply` in its file reapply.py.

    Entries are applied by ascending `order`, once the PCI functions in `cards` have their driver.
    """

    subject: str
    order: int
    cards: List[str]
    options: Dict[str, Any]


class ReapplyFacts(NamedTuple):
    """`files` are those of FILES that exist. `source` identifies the installed program's code.

    `entries` is None if the stored file cannot be used.
    """

    files: Dict[str, str]
    entries: Optional[List[Entry]]
    enabled: bool
    source: Optional[str]

    def entry(self, subject: str) -> Optional[Entry]:
        return next((entry for entry in self.entries or () if entry.subject == subject), None)


def stored_text(entries: Sequence[Entry]) -> str:
    ordered = sorted(entries, key=lambda entry: (entry.order, entry.subject))
    return json.dumps({"format": FORMAT, "entries": [e._asdict() for e in ordered]}, indent=1, sort_keys=True) + "\n"


def parse_entries(text: Optional[str]) -> Optional[List[Entry]]:
    """The entries of a stored file, or None if it is damaged or of a later format."""
    if text is None:
        return []
    try:
        stored = json.loads(text)
        entries = [Entry(*(each[key] for key in Entry._fields)) for each in stored["entries"]]
        usable = stored["format"] == FORMAT and all(map(_is_well_formed, entries))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return entries if usable else None


def _is_well_formed(entry: Entry) -> bool:
    return all(map(isinstance, entry, (str, int, list, dict))) and all(isinstance(pci, str) for pci in entry.cards)


def read_reapply(evidence: Evidence) -> ReapplyFacts:
    source = re.search(_SOURCE, evidence.texts.get(PROGRAM, ""))
    return ReapplyFacts(
        files={path: evidence.texts[path] for path in FILES if path in evidence.texts},
        entries=parse_entries(evidence.texts.get(STORED)),
        enabled=all(path in evidence.links for path in ENABLING_LINKS),
        source=source.group()[len(SOURCE_MARK) :] if source else None,
    )


REAPPLY_FACTS = FactReader("reapply", ReapplyFacts, ROWS, lambda evidence, _: read_reapply(evidence))
