"""What a canary tries out for the rack, and the controller's note of which host that is."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ansible.utils.display import Display
from pydantic import BaseModel, ValidationError

from ...module_utils.files import replace_file
from ...module_utils.identifiers import parse_version


class Trial(NamedTuple):
    """A firmware version on the cards of one PSID or, with no version, a change of their port mode."""

    psid: str
    version: str = ""

    @classmethod
    def of_firmware(cls, psid: str, version: str) -> "Trial":
        return cls(psid, "{}.{}.{:04}".format(*parse_version(version)))

    def __str__(self) -> str:
        return f"firmware {self.version} on {self.psid}" if self.version else f"a new port mode on {self.psid}"


class Entry(BaseModel, defer_build=True):
    format: Literal[1] = 1
    canary: str


@dataclass(frozen=True)
class Ledger:
    """A canary's journal is on the canary. This is for when that host is dead, left out of a run, or rolled back."""

    inventory_folder: Path

    def canary_of(self, trial: Trial) -> str | None:
        try:
            return Entry.model_validate_json(self._path(trial).read_bytes()).canary
        except (OSError, ValidationError):
            return None

    def enter(self, host: str, canary_of: Iterable[Trial], proven: Iterable[Trial] = ()) -> None:
        self.strike(proven)
        for trial in canary_of:
            try:
                replace_file(str(self._path(trial)), Entry(canary=host).model_dump_json() + "\n")
            except OSError as error:
                Display().warning(f"Cannot note that {host} is the canary ({error}); keep it in the next run.")

    def strike(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            with contextlib.suppress(OSError):
                self._path(trial).unlink()

    def _path(self, trial: Trial) -> Path:
        name = "".join(letter if letter.isalnum() or letter in "._-" else "_" for letter in "-".join(trial))
        return self.inventory_folder / ".linkup" / "canaries" / f"{name}.json"
