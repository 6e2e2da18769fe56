"""Removes Linkup's IPoIB interfaces when the host is retired."""

import glob
from typing import Iterator, Tuple

from ...base.outcome import Outcome
from ...maintenance.cleanup import Cleanup
from ...network.apply import replaced_directory
from .apply import converge
from .compare import Desired
from .facts import SUBJECT

REMOVAL_SECONDS = 30


def _remove_interfaces(outcome: Outcome) -> None:
    converge(Desired([]), REMOVAL_SECONDS, outcome)


def _kept() -> Iterator[Tuple[str, str]]:
    if glob.glob(f"{replaced_directory(SUBJECT)}/*"):
        yield replaced_directory(SUBJECT), "it has the site's own network files, which Linkup replaced"


CLEANUP = Cleanup(undo=_remove_interfaces, kept=_kept)
