"""What a canary tries out for the rack, and the controller's note of which host that is."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from ...module_utils.files import replace_file
from ...module_utils.finding import InvalidValue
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
    """`addressed` are the canary's RoCE ports, by card and connector, that had an IP address before the burn."""

    format: Literal[1] = 1
    canary: str
    addressed: list[tuple[str | None, int]] = []


@dataclass(frozen=True)
class Ledger:
    """A canary's journal is on the canary. This is for when that host is dead, left out of a run, or rolled back."""

    inventory_folder: Path

    def read(self, trial: Trial) -> Entry | None:
        """Raises InvalidValue, since a note that is taken for none would get a second canary burned."""
        path = self._path(trial)
        try:
            return Entry.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValidationError):
            raise InvalidValue(f"{path} is damaged, unreadable or from a newer Linkup") from None

    def enter(self, trials: Iterable[Trial], entry: Entry) -> None:
        for trial in trials:
            try:
                replace_file(str(self._path(trial)), entry.model_dump_json() + "\n")
            except OSError as error:
                # Only here: importing Ansible needs a writable home folder, and linkup doctor PATH must not.
                from ansible.utils.display import Display

                Display().warning(f"Cannot note that {entry.canary} is the canary ({error}); keep it in the next run.")

    def strike(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            with contextlib.suppress(OSError):
                self._path(trial).unlink()

    def _path(self, trial: Trial) -> Path:
        name = "".join(letter if letter.isalnum() or letter in "._-" else "_" for letter in "-".join(trial))
        return self.inventory_folder / ".linkup" / "canaries" / f"{name}.json"
