"""Removes a subject's interfaces when the host is retired."""

import glob
from typing import Callable, Iterator, Tuple

from ..base.outcome import Outcome
from ..maintenance.cleanup import Cleanup
from .apply import replaced_directory

REMOVAL_SECONDS = 30


def interface_cleanup(subject: str, remove: Callable[[int, Outcome], object]) -> Cleanup:
    """`remove` takes a timeout, and removes all interfaces of the subject."""

    def undo(outcome: Outcome) -> None:
        remove(REMOVAL_SECONDS, outcome)

    def kept() -> Iterator[Tuple[str, str]]:
        if glob.glob(f"{replaced_directory(subject)}/*"):
            yield replaced_directory(subject), "it has the site's own network files, which Linkup replaced"

    return Cleanup(undo=undo, kept=kept)
