"""Resolves a path as it would after chroot, so that no link and no .. leads out of an image or a copied host."""

from collections.abc import Callable, Sequence
from typing import TypeVar

# As in Linux.
_MOST_LINKS = 40

Step = TypeVar("Step")


def walk(
    start: Sequence[Step],
    path: str,
    look: Callable[[Sequence[Step], str], tuple[Step, str | None] | None],
    *,
    follow: bool = True,
) -> list[Step] | None:
    """The steps from below the root down to `path`, or None if it leads nowhere.

    `look` takes the steps to a directory and a name in it. It gives the step to that entry and, for a link, the target.
    Without `follow`, a link at the end of the path is the last step.
    """
    trail = [] if path.startswith("/") else list(start)
    ahead = path.split("/")[::-1]
    links = 0
    while ahead:
        name = ahead.pop()
        if name in ("", ".", ".."):
            if name == ".." and trail:
                trail.pop()
            continue
        found = look(trail, name)
        if found is None:
            return None
        step, target = found
        if target is None or not (ahead or follow):
            trail.append(step)
            continue
        links += 1
        if links > _MOST_LINKS:
            return None
        if target.startswith("/"):
            trail.clear()
        ahead += target.split("/")[::-1]
    return trail
