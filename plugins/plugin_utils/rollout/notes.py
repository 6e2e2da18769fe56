"""The controller's copy of the marks, for a run that has none of the marked hosts."""

import contextlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ...module_utils.base.files import replace_file
from ...module_utils.base.finding import InvalidValue
from ...module_utils.maintenance.marks import Mark, OwedPort
from ..core.pending import CanaryKey

_DIRECTORY = ".linkup/canaries"


class Note(BaseModel, defer_build=True):
    """A note without `ports` has `addressed`: the canary's RoCE ports, by card and connector, with an IP address."""

    format: Literal[1] = 1
    canary: str
    way_back: str = ""
    ports: list[OwedPort] = []
    addressed: list[tuple[str | None, int]] = []


def note_path(inventory_directory: Path, change: CanaryKey) -> Path:
    return inventory_directory / _DIRECTORY / f"{change.stored}.json"


def read_note(inventory_directory: Path, change: CanaryKey) -> Mark | None:
    """Raises InvalidValue, since a note that is taken for none would put a second canary at risk."""
    path = note_path(inventory_directory, change)
    try:
        note = Note.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValidationError):
        raise InvalidValue(f"{path} is damaged, unreadable or from a newer Linkup") from None
    addressed = [
        OwedPort(card, connector, card, connector, "Ethernet", active=True, carried=True)
        for card, connector in note.addressed
        if card
    ]
    return Mark(change.stored, note.canary, note.way_back, note.ports or addressed)


def noted_canaries(inventory_directory: Path) -> set[str]:
    """Of any change."""
    names = set()
    for path in (inventory_directory / _DIRECTORY).glob("*.json"):
        with contextlib.suppress(OSError, ValidationError):
            names.add(Note.model_validate_json(path.read_bytes()).canary)
    return names


def write_note(path: Path, mark: Mark | None) -> None:
    """The hosts have the marks too, so a read-only inventory does not stop a rollout."""
    with contextlib.suppress(OSError):
        if mark is None:
            path.unlink()
        else:
            note = Note(canary=mark.canary, way_back=mark.way_back, ports=mark.ports)
            replace_file(str(path), note.model_dump_json() + "\n")
