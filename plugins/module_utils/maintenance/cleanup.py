"""What a subject does when its host is retired. The module `retire` lists the subjects' cleanups."""

import os
from typing import Callable, Iterable, List, NamedTuple, Tuple

from ..base.outcome import Outcome


class Cleanup(NamedTuple):
    """`undo` reverses the subject's live state. It first runs in check mode, so a refusal comes before any change.

    `files` gives the paths that are deleted after every `undo`. `kept` gives the paths under /var/lib/linkup that must
    stay, each with the reason. Everything else in that directory is deleted.
    """

    undo: Callable[[Outcome], None] = lambda outcome: None
    files: Callable[[], Iterable[str]] = tuple
    kept: Callable[[], Iterable[Tuple[str, str]]] = tuple


def files_under(directory: str) -> List[str]:
    return sorted(os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in names)
