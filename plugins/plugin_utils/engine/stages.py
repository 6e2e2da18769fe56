"""The subjects' stages in the order in which they run, and the roles that they form."""

from collections.abc import Iterator, Sequence

from ..core.stage import Stage
from ..registry import SUBJECTS


def in_running_order(stages: Sequence[Stage]) -> list[Stage]:
    """Each stage comes directly after the one that it names. Of two that name the same, the later subject's is first.

    So a new subject can put its stage between any two others. Raises ValueError for a stage that has no place.
    """

    def following(name: str | None) -> Iterator[Stage]:
        for stage in reversed(stages):
            if stage.after == name:
                yield stage
                yield from following(stage.name)

    names = [stage.name for stage in stages]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"more than one stage is named {', '.join(repeated)}")
    ordered = list(following(None))
    if lost := [stage.name for stage in stages if stage not in ordered]:
        raise ValueError(f"the `after` of these stages leads to no first stage: {', '.join(lost)}")
    return ordered


STAGES = in_running_order([stage for subject in SUBJECTS for stage in subject.stages])
ROLES = {stage.role: [each for each in STAGES if each.role == stage.role] for stage in STAGES if stage.role}


def position_of(name: str) -> int:
    """A part of a stage, such as firmware-marks, has that stage's position. Any other name comes last."""
    positions = {stage.name: position for position, stage in enumerate(STAGES)}
    return positions.get(name, positions.get(name.rpartition("-")[0], len(STAGES)))
