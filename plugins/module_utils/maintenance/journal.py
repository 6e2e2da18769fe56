"""What Linkup did to each card, kept on the host. It is written before each change, so it outlives any crash."""

import json
import os
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.files import STATE_DIRECTORY, replace_file
from ..base.finding import Finding
from ..base.plain import plain
from ..devices.flint import Flash

DIRECTORY = f"{STATE_DIRECTORY}/firmware"
DRAINED = f"{DIRECTORY}/drained"
FORMAT = 1


class BurnRecord(NamedTuple):
    before: Flash
    psid: str
    version: str
    started: str
    backup: Optional[str]


class Link(NamedTuple):
    """A port that had a link before Linkup interrupted it."""

    connector: int
    link_layer: Optional[str]
    active: bool


class Attempt(NamedTuple):
    """A reset that ended, or a reboot that was asked for during the boot `boot_id`."""

    method: str
    boot_id: Optional[str]
    changes: List[str]


class Written(NamedTuple):
    """A card setting that Linkup has stored, during the boot `boot_id`. The card ran with `before` until then."""

    value: int
    before: int
    boot_id: Optional[str]


class Journal(NamedTuple):
    """`unsettled` lasts from just before a restart until the card has been seen with its `links` again.

    While settings are being written, `undo` has their earlier values. They enter `settings` once all are stored.
    """

    links: List[Link]
    attempts: List[Attempt]
    burn: Optional[BurnRecord] = None
    switched_mode: bool = False
    unsettled: bool = False
    settings: Dict[str, Written] = {}  # noqa: RUF012
    undo: Dict[str, int] = {}  # noqa: RUF012


EMPTY = Journal([], [])


def path_of(pci: str, suffix: str) -> str:
    return f"{DIRECTORY}/{pci}.{suffix}"


def parse(text: Optional[str]) -> Optional[Journal]:
    """None if it is damaged or of another format."""
    if not text:
        return EMPTY
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            return None
        burn = stored["burn"] and BurnRecord(**{**stored["burn"], "before": Flash(**stored["burn"]["before"])})
        links = [Link(**link) for link in stored["links"]]
        attempts = [Attempt(**attempt) for attempt in stored["attempts"]]
        settings = {name: Written(**written) for name, written in stored.get("settings", {}).items()}
        undo = {name: int(value) for name, value in stored.get("undo", {}).items()}
        return Journal(links, attempts, burn, stored["switched_mode"], stored["unsettled"], settings, undo)
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def unreadable(pci: str) -> Finding:
    """Reports a damaged journal. It may record a lost link, or the only copy of the GUIDs, so it is never replaced."""
    seen = f"{path_of(pci, 'json')} is damaged or from a newer Linkup, so the card is left alone"
    fix = "use the release that wrote it; or, if the card is sound, move the file away"
    return Finding("step-failed", pci, seen, f"a journal of format {FORMAT}", fix)


def save(pci: str, journal: Journal) -> None:
    # Most cards never get a setting.
    stored = {key: value for key, value in plain(journal).items() if value != {}}
    replace_file(path_of(pci, "json"), json.dumps({"format": FORMAT, **stored}, indent=2) + "\n")
    # The new name, and that of the backup, must be on the disk before a power cut can ruin the flash.
    directory = os.open(DIRECTORY, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def staging(earlier: Journal, links: List[Link], changes: Sequence[str]) -> Journal:
    """The journal for new `changes`, which are keys of staged values. A link that was lost earlier must still return.

    Failed attempts at the same changes are kept, or a card that discards them would be restarted on every run.
    """
    attempts = [attempt for attempt in earlier.attempts if set(changes) & set(attempt.changes)]
    return earlier._replace(links=earlier.links if earlier.unsettled else links, attempts=attempts)
